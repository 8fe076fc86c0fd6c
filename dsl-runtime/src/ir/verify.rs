//! Checks the rules of the single-assignment form.

use super::{Action, Kernel, Label, Op, Operand, Param, ScalarType, Stmt, VarId, diverges};

type Verdict = Result<(), String>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    InScope,
    OutOfScope,
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    states: Vec<State>,
    /// The blocks around the statement at hand, with their results.
    blocks: Vec<(Label, &'a [VarId])>,
}

/// Says which rule is broken, and at which line of Rust.
pub(crate) fn verify(kernel: &Kernel) -> Verdict {
    let mut verifier =
        Verifier { kernel, states: vec![State::Unseen; kernel.vars.len()], blocks: Vec::new() };
    for param in &kernel.params {
        if let Param::Scalar(var, _) = param {
            verifier.define(&[*var])?;
        }
    }
    verifier.body(&kernel.body, None)
}

fn require(holds: bool, complaint: &str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

impl<'a> Verifier<'a> {
    /// `repeat` is the loop whose own body this is.
    fn body(&mut self, body: &'a [Stmt], repeat: Option<&Stmt>) -> Verdict {
        for (index, stmt) in body.iter().enumerate() {
            let is_last = index + 1 == body.len();
            require(is_last || !diverges(&body[..=index]), "a statement cannot be reached")?;
            self.statement(stmt, repeat.filter(|_| is_last)).map_err(|complaint| {
                if stmt.action.bodies().next().is_some() {
                    complaint
                } else {
                    format!("{}: {complaint}", stmt.at)
                }
            })?;
        }
        body.iter().flat_map(|stmt| &stmt.results).for_each(|var| self.states[var.0] = State::OutOfScope);
        Ok(())
    }

    fn statement(&mut self, stmt: &'a Stmt, ends: Option<&Stmt>) -> Verdict {
        let is_known =
            |var: VarId| self.states[var.0] == State::InScope || self.kernel.is_undefined(Operand::Var(var));
        require(stmt.vars_read().all(is_known), "a variable is read outside its scope")?;
        let type_of = |index: usize| self.kernel.type_of(stmt.args[index]);
        match &stmt.action {
            Action::Compute(op) => self.compute(*op, stmt)?,
            Action::Check(_) | Action::Assume => {
                require(type_of(0) == ScalarType::Bool, "a condition is no `bool`")?
            }
            Action::If(then, otherwise) => {
                require(type_of(0) == ScalarType::Bool && stmt.results.is_empty(), "a branch is malformed")?;
                self.body(then, None)?;
                self.body(otherwise, None)?;
            }
            Action::Block(label, body) => {
                self.blocks.push((*label, &stmt.results));
                self.body(body, None)?;
                self.blocks.pop();
                require(diverges(body), "a block can end without a `Break`")?;
            }
            Action::Loop(_, _, body) => {
                self.pass(&stmt.args, &stmt.results)?;
                self.define(&stmt.results)?;
                require(diverges(std::slice::from_ref(stmt)), "a loop does not end in a `Continue`")?;
                return self.body(body, Some(stmt));
            }
            Action::Break(label) => {
                let block = self.blocks.iter().rfind(|(own, _)| own == label);
                self.pass(&stmt.args, block.ok_or("a `Break` is outside its block")?.1)?;
            }
            Action::Continue(label) => {
                let repeat =
                    ends.filter(|repeat| matches!(repeat.action, Action::Loop(own, ..) if own == *label));
                self.pass(&stmt.args, &repeat.ok_or("a `Continue` does not end its loop")?.results)?;
            }
            _ => {}
        }
        self.define(&stmt.results)
    }

    fn compute(&self, op: Op, stmt: &Stmt) -> Verdict {
        let result = self.kernel.vars[stmt.results[0].0].ty;
        let types = Vec::from_iter(stmt.args.iter().map(|arg| self.kernel.type_of(*arg)));
        let agree = match op {
            Op::Cast | Op::Bitcast | Op::CountOnes | Op::LeadingZeros => types.len() == 1,
            Op::Select => types == [ScalarType::Bool, result, result],
            Op::Shl | Op::Shr => types == [result, ScalarType::U32],
            _ if op.is_comparison() => types[0] == types[1] && result == ScalarType::Bool,
            _ => types.iter().all(|ty| *ty == result),
        };
        require(agree, "the types of an operation do not agree")
    }

    fn pass(&self, args: &[Operand], to: &[VarId]) -> Verdict {
        let given = args.iter().map(|arg| self.kernel.type_of(*arg));
        require(given.eq(to.iter().map(|var| self.kernel.vars[var.0].ty)), "a jump gives the wrong types")
    }

    fn define(&mut self, vars: &[VarId]) -> Verdict {
        let is_new =
            |var: &VarId| std::mem::replace(&mut self.states[var.0], State::InScope) == State::Unseen;
        require(vars.iter().all(is_new), "a variable is defined twice")
    }
}
