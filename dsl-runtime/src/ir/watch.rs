//! Makes the loops that a fault could keep from ending look for one.
//!
//! A fault leaves garbage in whatever is loaded or exchanged after it. So a loop is watched if its end depends on such
//! a value, which [`super::influence`] works out. A loop over parameters and positions, or of few passes, is left alone.

use super::influence::loops_that_data_can_prolong;
use super::loops::{Counted, LoopBody, Test};
use super::{Action, Kernel, Label, Op, Operand, Role, ScalarType, Stmt, Unroll, Var, VarId, walk};

/// A thread looks for a fault whenever the costs of its watches add up to this. It is a power of two.
pub(crate) const WATCH_PERIOD: u32 = 1024;

/// The cost of a pass that holds other loops, and so may take long. Any other pass costs 1.
const OUTER_PASS: u32 = 64;

struct Watcher<'a> {
    vars: &'a mut Vec<Var>,
    uses: Vec<usize>,
    /// For each loop still to come, outer ones first, whether data can prolong it.
    prolongable: std::vec::IntoIter<bool>,
    /// For each variable, the constant that the latest statement to assign it has copied.
    constants: Vec<Option<Operand>>,
    unused_label: usize,
}

pub(super) fn watch_loops(kernel: &mut Kernel) {
    let mut unused_label = 0;
    walk(&kernel.body, &mut |stmt| {
        if let Action::Block(label, _) | Action::Loop(label, ..) = stmt.action {
            unused_label = unused_label.max(label.0 + 1);
        }
    });
    let mut watcher = Watcher {
        uses: kernel.use_counts(),
        prolongable: loops_that_data_can_prolong(kernel).into_iter(),
        constants: vec![None; kernel.vars.len()],
        vars: &mut kernel.vars,
        unused_label,
    };
    watcher.visit(&mut kernel.body);
}

impl Watcher<'_> {
    /// Returns whether `body` has a loop that may be long.
    fn visit(&mut self, body: &mut [Stmt]) -> bool {
        let mut has_long_loop = false;
        for stmt in body {
            if let Action::Loop(..) = stmt.action {
                has_long_loop |= self.visit_loop(stmt);
                continue;
            }
            for inner in stmt.action.bodies_mut() {
                has_long_loop |= self.visit(inner);
            }
            let copied = matches!(stmt.action, Action::Compute(Op::Copy)).then(|| stmt.args[0]);
            for var in &stmt.results {
                self.constants[var.0] = copied.filter(|operand| operand.bits().is_some());
            }
        }
        has_long_loop
    }

    fn visit_loop(&mut self, stmt: &mut Stmt) -> bool {
        let Action::Loop(label, unroll, body) = &mut stmt.action else {
            unreachable!("the caller has checked")
        };
        let is_prolongable = self.prolongable.next().expect("there is an answer for each loop");
        let form = LoopBody::new(*label, body, self.vars);
        let counted = form.counted(&self.uses);
        let is_short = form.is_bisection() || counted.as_ref().is_some_and(|counted| self.is_short(counted));
        if is_short {
            body.retain(|stmt| !matches!(stmt.action, Action::OpenEnded));
        }
        let has_long_loop = self.visit(body);
        if is_prolongable && !is_short {
            match counted {
                Some(counted) if !has_long_loop => {
                    let pass = std::mem::take(body);
                    *body = self.in_chunks(*label, std::mem::replace(unroll, Unroll::By(1)), pass, &counted);
                }
                _ => {
                    body.retain(|stmt| !matches!(stmt.action, Action::OpenEnded));
                    let cost = if has_long_loop { OUTER_PASS } else { 1 };
                    body.push(Stmt::new(stmt.at, Action::WatchFaults(cost), &[], &[]));
                }
            }
        }
        has_long_loop || !is_short
    }

    /// Whether it ends within one period, whatever the data.
    fn is_short(&self, counted: &Counted) -> bool {
        let ty = self.vars[counted.counter.0].ty;
        let least = (!ty.is_signed() && counted.test == Test::Below).then_some(0);
        let start = self.constants[counted.counter.0].and_then(Operand::bits).or(least);
        let passes =
            counted.limit.bits().zip(start).map(|(limit, start)| limit.wrapping_sub(start) & ty.mask());
        ty.size() == 1 || passes.is_some_and(|passes| passes <= WATCH_PERIOD.into())
    }

    /// The body of a loop that runs `pass` for a period at a time and watches in between, so that the passes
    /// themselves cost no more, and NVRTC can still unroll them.
    fn in_chunks(
        &mut self,
        label: Label,
        unroll: Unroll,
        mut pass: Vec<Stmt>,
        counted: &Counted,
    ) -> Vec<Stmt> {
        let &Counted { limit, step, test, .. } = counted;
        let at = pass[counted.exit].at;
        let counter = Operand::Var(counted.counter);
        let ty = self.vars[counted.counter.0].ty;
        let mut body = Vec::new();
        let mut compute = |op, args: &[Operand], ty: ScalarType, name: Option<&str>| {
            let role = if name.is_some() { Role::Named } else { Role::Temporary };
            self.vars.push(Var { ty, name: name.map(String::from), role });
            let result = VarId(self.vars.len() - 1);
            body.push(Stmt::new(at, Action::Compute(op), args, &[result]));
            Operand::Var(result)
        };
        let end = if test == Test::Below { compute(Op::Max, &[limit, counter], ty, None) } else { limit };
        let left = compute(Op::Sub, &[end, counter], ty, None);
        let mut unsigned = |operand| {
            if ty.is_signed() { compute(Op::Cast, &[operand], ty.unsigned(), None) } else { operand }
        };
        let [left, unsigned_step] = [unsigned(left), unsigned(step)];
        // It divides, because a chunk's length could overflow.
        let periods =
            compute(Op::Div, &[left, Operand::new(ty.unsigned(), WATCH_PERIOD.into())], ty.unsigned(), None);
        let is_last = compute(Op::Le, &[periods, unsigned_step], ScalarType::Bool, Some("is_last_chunk"));
        let length = compute(Op::Mul, &[step, Operand::new(ty, WATCH_PERIOD.into())], ty, None);
        let full_chunk = compute(Op::Add, &[counter, length], ty, None);
        let chunk_limit = compute(Op::Select, &[is_last, limit, full_chunk], ty, Some("chunk_limit"));

        let chunk = Label(self.unused_label);
        self.unused_label += 1;
        let leave = |label| vec![Stmt::new(at, Action::Break(label), &[], &[])];
        pass[counted.limit_reader].args[test.limit_position()] = chunk_limit;
        pass[counted.exit].action = Action::If(Vec::new(), leave(chunk));
        body.push(Stmt::new(at, Action::Loop(chunk, unroll, pass), &[], &[]));
        body.push(Stmt::new(at, Action::If(leave(label), Vec::new()), &[is_last], &[]));
        if test != Test::Below {
            body.push(Stmt::new(at, Action::Compute(Op::Add), &[counter, step], &[counted.counter]));
        }
        body.push(Stmt::new(at, Action::WatchFaults(WATCH_PERIOD), &[], &[]));
        body
    }
}
