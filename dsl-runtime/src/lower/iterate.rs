//! `loop`, `while` and `for`. An iterator is a count and a way to compute the item at any position.

use super::control::Join;
use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::{Loop, LoopHead, Pat};
use crate::describe::{IterKind, RANGE, RANGE_INCLUSIVE};
use crate::ir::{Action, Message, Op, Operand, ScalarType, Unroll};

/// The most passes that `#[unroll]` writes out.
const MOST_UNROLLED: u128 = 1024;

type ItemAt = Box<dyn Fn(&mut Lowerer, Operand) -> Flow>;

struct Items {
    any: Operand,
    /// The last position, if there is any. Unlike a count, it cannot overflow.
    last: Operand,
    /// The number of items, unless that may overflow.
    count: Option<Operand>,
    at: ItemAt,
}

static ZERO_STEP: Message =
    Message { template: "", render: |_| "the step, chunk or window size is zero".into() };

fn exclusive_range(value: &Value) -> Option<(Operand, Operand)> {
    match value {
        Value::Record(Form::Variant(range), bounds) if range.is(&RANGE) => {
            Some((bounds[0].operand(), bounds[1].operand()))
        }
        _ => None,
    }
}

impl Lowerer {
    pub(super) fn loop_statement(&mut self, repeat: &'static Loop) -> Flow {
        let condition = match &repeat.head {
            LoopHead::For(pattern, items) => {
                let items = self.value(items)?;
                return self.for_loop(repeat, pattern, &items).map(|()| Value::unit());
            }
            LoopHead::While(condition) => Some(condition),
            LoopHead::Forever => None,
        };
        let pass = |this: &mut Self, exit: Join| {
            this.naming(repeat.label, false, exit, |this| {
                let body = this.with_label(repeat.label, true, |this| {
                    condition.map_or(Ok(()), |condition| this.condition(condition, exit))?;
                    this.value(&repeat.body)
                });
                body.map(drop)
            })
        };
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

    /// Makes an iterator. As in std, a size of zero panics here, whether or not an item is ever taken.
    pub(super) fn iterator(&mut self, kind: IterKind, parts: &[Value]) -> Flow {
        if let IterKind::Chunks | IterKind::Windows | IterKind::StepBy = kind {
            let zero = self.compute_with(Op::Eq, parts[1].operand(), 0);
            self.when(zero, |this| this.panic(&ZERO_STEP, &[]).map(drop))?;
        }
        Ok(Value::Record(Form::Iter(kind), parts.into()))
    }

    fn for_loop(&mut self, repeat: &'static Loop, pattern: &'static Pat, iterator: &Value) -> Flow<()> {
        let pass = |this: &mut Self, item: Value, exit: Join| {
            this.bind(pattern, Place::Value(item), None)?;
            this.naming(repeat.label, false, exit, |this| {
                this.with_label(repeat.label, true, |this| this.value(&repeat.body))
            })
            .map(drop)
        };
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

        if let Value::Record(Form::Iter(IterKind::StepBy), parts) = iterator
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

    /// The number of positions up to `last`, which is not the largest of its type if there is `any`.
    fn count_to(&mut self, any: Operand, last: Operand) -> Operand {
        let count = self.compute_with(Op::Add, last, 1);
        self.compute(Op::Select, &[any, count, Operand::new(self.type_of(last), 0)])
    }

    /// `end - start` as an unsigned number of at least 32 bits.
    fn distance(&mut self, start: Operand, end: Operand) -> Operand {
        let (ty, difference) = (self.type_of(start).unsigned(), self.compute(Op::Sub, &[end, start]));
        let unsigned = self.cast(difference, ty);
        self.cast(unsigned, if ty.size() < 4 { ScalarType::U32 } else { ty })
    }

    fn same_width(&mut self, a: Operand, b: Operand) -> (Operand, Operand) {
        let ty = std::cmp::max_by_key(self.type_of(a), self.type_of(b), |ty| ty.size());
        (self.cast(a, ty), self.cast(b, ty))
    }

    /// `op` on two positions, which may differ in width.
    fn positions(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let (a, b) = self.same_width(a, b);
        self.compute(op, &[a, b])
    }

    fn counted(&mut self, count: Operand, at: impl Fn(&mut Self, Operand) -> Flow + 'static) -> Items {
        let at = move |this: &mut Self, position| {
            let index = this.cast(position, this.usize());
            at(this, index)
        };
        Items {
            any: self.compute_with(Op::Ne, count, 0),
            last: self.compute_with(Op::Sub, count, 1),
            count: Some(count),
            at: Box::new(at),
        }
    }

    fn items(&mut self, iterator: &Value) -> Flow<Items> {
        match iterator {
            Value::Record(Form::Variant(range), bounds) => {
                let (start, end, inclusive) =
                    (bounds[0].operand(), bounds[1].operand(), range.is(&RANGE_INCLUSIVE));
                let (any, distance) = (
                    self.compute(if inclusive { Op::Le } else { Op::Lt }, &[start, end]),
                    self.distance(start, end),
                );
                let at = move |this: &mut Self, position| {
                    let position = this.cast(position, this.type_of(start));
                    let item = this.compute(Op::Add, &[start, position]);
                    this.assume(Op::Le, start, item);
                    this.assume(if inclusive { Op::Le } else { Op::Lt }, item, end);
                    Ok(item.into())
                };
                let last = self.compute_with(Op::Sub, distance, (!inclusive).into());
                let is_countable = self.maximum(last).is_some_and(|most| most < self.type_of(last).mask());
                let count = match inclusive {
                    true => is_countable.then(|| self.count_to(any, last)),
                    false => {
                        let end = self.compute(Op::Max, &[end, start]);
                        Some(self.distance(start, end))
                    }
                };
                Ok(Items { any, last, count, at: Box::new(at) })
            }
            Value::Record(Form::Iter(kind), parts) => self.adaptor(*kind, parts),
            // An array gives its elements, and a reference to one gives references.
            _ => {
                let (borrows, array) =
                    (iterator.pointee().is_some(), self.strip(Place::Value(iterator.clone()))?);
                let len = self.len(&array)?;
                Ok(self.counted(len, move |this, index| {
                    let element = this.element(&array, index)?;
                    if borrows { Ok(element.pointer()) } else { this.load(&element) }
                }))
            }
        }
    }

    fn adaptor(&mut self, kind: IterKind, parts: &[Value]) -> Flow<Items> {
        if let IterKind::Chunks | IterKind::Windows = kind {
            let (slice, size) = (self.strip(Place::Value(parts[0].clone()))?, parts[1].operand());
            let len = self.len(&slice)?;
            let (count, stride) = if kind == IterKind::Chunks {
                (self.compute(Op::Div, &[len, size]), size)
            } else {
                let overlap = self.compute_with(Op::Sub, size, 1);
                let overlap = self.compute(Op::Min, &[len, overlap]);
                (self.compute(Op::Sub, &[len, overlap]), self.size(1))
            };
            return Ok(self.counted(count, move |this, index| {
                let start = this.compute(Op::Mul, &[index, stride]);
                Ok(this.subslice(&slice, start, size)?.pointer())
            }));
        }

        let Items { mut any, mut last, mut count, at: inner } = self.items(&parts[0])?;
        let moved = |op, amount, inner: ItemAt| -> ItemAt {
            Box::new(move |this, position| {
                let position = this.positions(op, amount, position);
                inner(this, position)
            })
        };
        let (mut also, argument) = (Operand::bool(true), parts.get(1).cloned().unwrap_or_else(Value::unit));
        let at: ItemAt = match kind {
            IterKind::Rev => moved(Op::Sub, last, inner),
            IterKind::StepBy => {
                let step = argument.operand();
                last = self.positions(Op::Div, last, step);
                moved(Op::Mul, step, inner)
            }
            IterKind::Skip => {
                also = self.positions(Op::Le, argument.operand(), last);
                last = self.positions(Op::Sub, last, argument.operand());
                moved(Op::Add, argument.operand(), inner)
            }
            IterKind::Take => {
                also = self.compute_with(Op::Ne, argument.operand(), 0);
                let most = self.compute_with(Op::Sub, argument.operand(), 1);
                last = self.positions(Op::Min, last, most);
                count = count.map(|count| self.positions(Op::Min, count, argument.operand()));
                inner
            }
            IterKind::Zip => {
                let other = self.items(&argument)?;
                (also, last) = (other.any, self.positions(Op::Min, last, other.last));
                count = count.zip(other.count).map(|(own, other)| self.positions(Op::Min, own, other));
                Box::new(move |this, position| {
                    Ok(Value::tuple([inner(this, position)?, (other.at)(this, position)?]))
                })
            }
            IterKind::Enumerate => Box::new(move |this, position| {
                Ok(Value::tuple([this.cast(position, this.usize()).into(), inner(this, position)?]))
            }),
            IterKind::Copied => Box::new(move |this, position| {
                let reference = inner(this, position)?;
                let element = this.deref(&Place::Value(reference))?;
                this.load(&element)
            }),
            IterKind::Map => {
                // The function may have state. `map` comes last, so it sees each item once and in order.
                let function = self.variable_with(None, argument)?;
                Box::new(move |this, position| {
                    let item = inner(this, position)?;
                    this.call_value(function.clone(), vec![item])
                })
            }
            _ => inner,
        };
        any = self.compute(Op::And, &[any, also]);
        if let IterKind::StepBy | IterKind::Skip = kind {
            count = count.map(|_| self.count_to(any, last));
        }
        Ok(Items { any, last, count, at })
    }
}
