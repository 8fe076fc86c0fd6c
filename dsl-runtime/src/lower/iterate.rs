//! `loop`, `while` and `for`.

use super::control::Join;
use super::indexed::{is_countable, split_ends};
use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::{Expr, Loop, LoopHead, Member, Pat, SlotId};
use crate::describe::{IterKind, RANGE, Resolved};
use crate::ir::{Action, Op, Operand, Unroll};

/// The most passes that `#[unroll]` writes out.
const MOST_UNROLLED: u128 = 1024;

fn exclusive_range(value: &Value) -> Option<(Operand, Operand)> {
    match value {
        Value::Record(Form::Variant(range), bounds)
            if let [Value::Scalar(start), Value::Scalar(end)] = bounds[..] =>
        {
            range.is(&RANGE).then_some((start, end))
        }
        _ => None,
    }
}

impl Lowerer {
    pub(super) fn loop_statement(&mut self, repeat: &'static Loop) -> Flow {
        let condition = match &repeat.head {
            LoopHead::For(pattern, items, slot) => return self.for_loop(repeat, pattern, items, *slot),
            LoopHead::While(condition) => Some(condition),
            LoopHead::Forever => None,
        };
        self.open_loop(repeat, |this, exit| {
            this.naming(repeat.label, false, exit, |this| {
                let body = this.with_label(repeat.label, true, |this| {
                    condition.map_or(Ok(()), |condition| this.condition(condition, exit))?;
                    this.value(&repeat.body)
                });
                body.map(drop)
            })
        })
    }

    /// A loop that only `pass` can end.
    fn open_loop(&mut self, repeat: &'static Loop, pass: impl Fn(&mut Self, Join) -> Flow<()>) -> Flow {
        self.labeled(|this, exit| {
            // Passes are peeled off for as long as it is known that each one runs.
            let jumps = this.open_jumps();
            let mut peeled = 0;
            while repeat.unroll == Unroll::Fully && this.open_jumps() == jumps {
                // The pass after the last one only tests the condition.
                if peeled > MOST_UNROLLED {
                    return Err(this.too_many_passes());
                }
                pass(this, exit)?;
                peeled += 1;
            }
            this.repeat(repeat.unroll, |this, exit| {
                pass(this, exit)?;
                this.emit(Action::OpenEnded, &[], &[]);
                Ok(())
            })
        })
    }

    fn too_many_passes(&self) -> super::Stop {
        self.error(format!(
            "`#[unroll]` writes out at most {MOST_UNROLLED} passes, and this loop has more; write `#[unroll(8)]` or nothing"
        ))
    }

    fn for_loop(
        &mut self,
        repeat: &'static Loop,
        pattern: &'static Pat,
        items: &'static Expr,
        slot: SlotId,
    ) -> Flow {
        let Resolved::Iterable { start, step } = self.slot(slot) else {
            unreachable!("the macro made this slot an iterable")
        };
        let items = self.value(items)?;
        let iterator = self.call(start(), vec![items])?;
        if is_countable(&iterator) {
            return self.counted_loop(repeat, pattern, &iterator).map(|()| Value::unit());
        }
        let iterator = self.variable_with(None, iterator)?.pointer();
        self.open_loop(repeat, |this, exit| {
            let found = this.call(step(), vec![iterator.clone()])?;
            let found = this.payload_or(found, exit)?;
            let passed_over = this.labeled(|this, next| {
                let item = this.payload_or(found, next)?;
                this.pass(repeat, pattern, item, exit).map(|()| Value::unit())
            });
            passed_over.map(drop)
        })
    }

    /// What `option` holds. If that is nothing, control goes to the end of `fail`.
    fn payload_or(&mut self, option: Value, fail: Join) -> Flow {
        let option = Place::Value(option);
        let is_some = self.is_variant(&option, "Some")?;
        self.require(is_some, fail)?;
        let payload = self.field(&option, Some("Some"), Member::At(0))?;
        self.load(&payload)
    }

    fn pass(&mut self, repeat: &'static Loop, pattern: &'static Pat, item: Value, exit: Join) -> Flow<()> {
        self.bind(pattern, Place::Value(item), None)?;
        let body = |this: &mut Self| this.with_label(repeat.label, true, |this| this.value(&repeat.body));
        self.naming(repeat.label, false, exit, body).map(drop)
    }

    fn counted_loop(&mut self, repeat: &'static Loop, pattern: &'static Pat, iterator: &Value) -> Flow<()> {
        let pass = |this: &mut Self, item, exit| this.pass(repeat, pattern, item, exit);
        let (items, name) = (self.items(iterator)?, self.first_name(pattern).unwrap_or("i"));
        let ty = self.type_of(items.last);
        match (items.any.bits(), items.last.bits()) {
            (Some(0), _) => return Ok(()),
            (Some(_), Some(MOST_UNROLLED..)) if repeat.unroll == Unroll::Fully => {
                return Err(self.too_many_passes());
            }
            (Some(_), Some(last)) if last == 0 || repeat.unroll == Unroll::Fully => {
                let unrolled = self.labeled(|this, exit| {
                    for position in 0..=last {
                        let item = (items.at)(this, Operand::new(ty, position))?;
                        pass(this, item, exit)?;
                    }
                    Ok(Value::unit())
                });
                return unrolled.map(drop);
            }
            _ => {}
        }
        if let Some(bounds) = exclusive_range(iterator) {
            return self
                .count(name, bounds, repeat.unroll, |this, current, exit| pass(this, current.into(), exit));
        }

        if let Value::Record(Form::Iter(IterKind::StepBy), fields) = iterator
            && let (parts, [front, back]) = split_ends(fields)
            && [front, back] == [self.size(0); 2]
            && let (Some(bounds), None) = (exclusive_range(&parts[0]), items.last.bits())
        {
            // A grid-stride loop steps its own variable: finding its last position would take a division.
            let advance = |this: &mut Self, current| this.saturating_step(current, parts[1].operand());
            // With a step that varies, NVRTC would divide in order to unroll.
            let is_fixed = parts[1].operand().bits().is_some() || repeat.unroll != Unroll::Auto;
            let unroll = if is_fixed { repeat.unroll } else { Unroll::By(1) };
            return self.count_by(name, bounds, unroll, advance, |this, current, exit| {
                pass(this, current.into(), exit)
            });
        }
        let pass_at = |this: &mut Self, position, exit| {
            let item = (items.at)(this, position)?;
            pass(this, item, exit)
        };
        if let Some(count) = items.count {
            return self.count(
                "position",
                (Operand::new(self.type_of(count), 0), count),
                repeat.unroll,
                pass_at,
            );
        }
        self.when(items.any, |this| {
            let counter = this.counter("position", Operand::new(ty, 0))?;
            let flow = this.repeat(repeat.unroll, |this, exit| {
                let position = this.load(&counter)?.operand();
                this.assume(Op::Le, position, items.last);
                pass_at(this, position, exit)?;
                let more = this.compute(Op::Lt, &[position, items.last]);
                this.require(more, exit)?;
                let next = this.compute_with(Op::Add, position, 1);
                this.store(&counter, next.into())
            });
            flow.map(drop)
        })
    }

    /// `current + step`, or else the largest value of its type.
    fn saturating_step(&mut self, current: Operand, step: Operand) -> Operand {
        let ty = self.type_of(current);
        let room = self.distance(current, Operand::new(ty, ty.limits().1));
        let step = self.positions(Op::Min, step, room);
        let step = self.cast(step, ty);
        self.compute(Op::Add, &[current, step])
    }
}
