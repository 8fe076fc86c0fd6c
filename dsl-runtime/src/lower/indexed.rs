//! The iterators that are a count and a way to compute the item at any position.

use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::Member;
use crate::describe::{End, IterKind, RANGE, RANGE_INCLUSIVE};
use crate::ir::{Message, Op, Operand, ScalarType};

type ItemAt = Box<dyn Fn(&mut Lowerer, Operand) -> Flow>;

pub(super) struct Items {
    pub any: Operand,
    /// The last position, if there is any. Unlike a count, it cannot overflow.
    pub last: Operand,
    /// The number of items, unless that may overflow.
    pub count: Option<Operand>,
    pub at: ItemAt,
}

static ZERO_STEP: Message =
    Message { template: "", render: |_| "the step, chunk or window size is zero".into() };

fn is_indexed(iterator: &Value) -> bool {
    match iterator {
        Value::Record(Form::Variant(range), _) => range.is(&RANGE) || range.is(&RANGE_INCLUSIVE),
        _ => has_positions(&Place::Value(iterator.clone())),
    }
}

pub(super) fn has_positions(iterator: &Place) -> bool {
    matches!(iterator.record_form(), Some((Form::Iter(kind), _)) if kind != IterKind::Map)
}

/// Whether [`items`](Lowerer::items) takes it. A `map` has to see each item once and in order, so it may only come last.
pub(super) fn is_countable(iterator: &Value) -> bool {
    match iterator {
        Value::Record(Form::Iter(IterKind::Map), parts) => is_countable(&parts[0]),
        _ => is_indexed(iterator),
    }
}

/// The arguments that made an indexed iterator, and how many items have left at its front and its back.
pub(super) fn split_ends(fields: &[Value]) -> (&[Value], [Operand; 2]) {
    let (parts, ends) = fields.split_last_chunk().expect("an indexed iterator has both");
    (parts, ends.each_ref().map(Value::operand))
}

impl Lowerer {
    /// Makes an iterator. As in std, a size of zero panics here, whether or not an item is ever taken.
    pub(super) fn iterator(&mut self, kind: IterKind, parts: &[Value]) -> Flow {
        if let IterKind::Chunks | IterKind::RaggedChunks | IterKind::Windows | IterKind::StepBy = kind {
            let zero = self.compute_with(Op::Eq, parts[1].operand(), 0);
            self.when(zero, |this| this.panic(&ZERO_STEP, &[]).map(drop))?;
        }
        let inner = match kind {
            IterKind::Map => return Ok(Value::Record(Form::Iter(kind), parts.into())),
            IterKind::Items
            | IterKind::Elements
            | IterKind::Chunks
            | IterKind::RaggedChunks
            | IterKind::Windows => &[],
            IterKind::Zip => parts,
            _ => &parts[..1],
        };
        let zeros = [self.size(0); 2].map(Value::from);
        Ok(match inner.iter().all(is_indexed) {
            true => Value::Record(Form::Iter(kind), [parts, &zeros].concat().into()),
            false => Value::tuple([parts, &zeros[..1]].concat()),
        })
    }

    pub(super) fn has_items(&mut self, iterator: &Place) -> Flow {
        let iterator = self.borrowing_arrays(iterator)?;
        Ok(self.items(&iterator)?.any.into())
    }

    pub(super) fn items_left(&mut self, iterator: &Place) -> Flow {
        let iterator = self.borrowing_arrays(iterator)?;
        if !is_countable(&iterator) {
            return Err(self.error(
                "device code cannot count these items to run them backwards; put `enumerate`, `zip`, `skip`, `take` \
                 and `step_by` before `map`",
            ));
        }
        let Items { any, last, count, .. } = self.items(&iterator)?;
        let count = count.unwrap_or_else(|| self.count_to(any, last));
        Ok(self.cast(count, self.usize()).into())
    }

    /// Skips `wanted` items if it can count them, and gives how many are still to be skipped.
    pub(super) fn pass_over(&mut self, place: &Place, wanted: Operand) -> Flow {
        let iterator = self.borrowing_arrays(place)?;
        let front = match &iterator {
            Value::Record(Form::Variant(range), _) if range.is(&RANGE) => Member::At(0),
            _ if has_positions(place) => Member::FromEnd(2),
            _ => return Ok(wanted.into()),
        };
        let Some(count) = self.items(&iterator)?.count else { return Ok(wanted.into()) };
        let front = self.field(place, None, front)?;
        let before = self.load(&front)?.operand();
        let passed = self.positions(Op::Min, wanted, count);
        let passed = self.cast(passed, self.type_of(before));
        let after = self.compute(Op::Add, &[before, passed]);
        self.store(&front, after.into())?;
        Ok(self.size(0).into())
    }

    pub(super) fn take_item(&mut self, iterator: &Place, end: End) -> Flow {
        let (items, [front, back]) = self.items_at(iterator)?;
        let (gone, position, field) = match end {
            End::Front => (front, front, Member::FromEnd(2)),
            End::Back => (back, self.positions(Op::Sub, items.last, back), Member::FromEnd(1)),
        };
        let item = (items.at)(self, position)?;
        let counter = self.field(iterator, None, field)?;
        let gone = self.compute_with(Op::Add, gone, 1);
        self.store(&counter, gone.into())?;
        Ok(item)
    }

    /// All the items that the iterator at `place` was made with, and how many have left at each end.
    fn items_at(&mut self, place: &Place) -> Flow<(Items, [Operand; 2])> {
        let Value::Record(Form::Iter(kind), fields) = self.borrowing_arrays(place)? else {
            return Err(self.unexpected("an indexed iterator"));
        };
        let (parts, ends) = split_ends(&fields);
        Ok((self.adaptor(kind, parts)?, ends))
    }

    /// The iterator at `place`, without a copy of any array that it owns.
    pub(super) fn borrowing_arrays(&mut self, place: &Place) -> Flow {
        let Some((form @ Form::Iter(_), arity)) = place.record_form() else { return self.load(place) };
        let field = |index| {
            let part = self.field(place, None, Member::At(index))?;
            if matches!(form, Form::Iter(IterKind::Items)) && index == 0 && !part.holds_pointer() {
                let elements = self.iterator(IterKind::Elements, &[part.pointer()])?;
                return self.iterator(IterKind::Copied, &[elements]);
            }
            self.borrowing_arrays(&part)
        };
        let fields = (0..arity).map(field).collect::<Flow<_>>()?;
        Ok(Value::Record(form, fields))
    }

    /// Whether any item is left when so many have gone at each end.
    fn remain(&mut self, items: &Items, [front, back]: [Operand; 2]) -> Operand {
        if let Some(count) = items.count {
            let end = self.positions(Op::Sub, count, back);
            return self.positions(Op::Lt, front, end);
        }
        let gone = self.compute(Op::Add, &[front, back]);
        let is_within = self.positions(Op::Le, gone, items.last);
        self.compute(Op::And, &[items.any, is_within])
    }

    fn without_ends(&mut self, items: Items, ends @ [front, back]: [Operand; 2]) -> Items {
        if front.bits() == Some(0) && back.bits() == Some(0) {
            return items;
        }
        let gone = self.compute(Op::Add, &[front, back]);
        Items {
            any: self.remain(&items, ends),
            last: self.positions(Op::Sub, items.last, gone),
            count: items.count.map(|count| self.positions(Op::Sub, count, gone)),
            at: moved(Op::Add, front, items.at),
        }
    }

    /// The number of positions up to `last`, which is not the largest of its type if there is `any`.
    fn count_to(&mut self, any: Operand, last: Operand) -> Operand {
        let count = self.compute_with(Op::Add, last, 1);
        self.compute(Op::Select, &[any, count, Operand::new(self.type_of(last), 0)])
    }

    /// `end - start` as an unsigned number of at least 32 bits.
    pub(super) fn distance(&mut self, start: Operand, end: Operand) -> Operand {
        let (ty, difference) = (self.type_of(start).unsigned(), self.compute(Op::Sub, &[end, start]));
        let unsigned = self.cast(difference, ty);
        self.cast(unsigned, if ty.size() < 4 { ScalarType::U32 } else { ty })
    }

    fn same_width(&mut self, a: Operand, b: Operand) -> (Operand, Operand) {
        let ty = std::cmp::max_by_key(self.type_of(a), self.type_of(b), |ty| ty.size());
        (self.cast(a, ty), self.cast(b, ty))
    }

    /// `op` on two positions, which may differ in width.
    pub(super) fn positions(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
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

    pub(super) fn items(&mut self, iterator: &Value) -> Flow<Items> {
        match iterator {
            // No loop gets through so many passes.
            Value::Record(Form::Variant(_), bounds)
                if let [Value::Scalar(start), Value::Record(..)] = bounds[..] =>
            {
                let at = move |this: &mut Self, position| {
                    let position = this.cast(position, this.type_of(start));
                    Ok(this.compute(Op::Add, &[start, position]).into())
                };
                let [last, count] =
                    [u64::MAX - 1, u64::MAX].map(|number| Operand::new(ScalarType::U64, number.into()));
                Ok(Items { any: Operand::bool(true), last, count: Some(count), at: Box::new(at) })
            }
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
            Value::Record(Form::Iter(IterKind::Map), parts) => self.adaptor(IterKind::Map, parts),
            Value::Record(Form::Iter(kind), fields) => {
                let (parts, ends) = split_ends(fields);
                let items = self.adaptor(*kind, parts)?;
                Ok(self.without_ends(items, ends))
            }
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
        if let IterKind::Chunks | IterKind::RaggedChunks | IterKind::Windows = kind {
            let (slice, size) = (self.strip(Place::Value(parts[0].clone()))?, parts[1].operand());
            let len = self.len(&slice)?;
            let (count, stride) = if kind == IterKind::Chunks {
                (self.compute(Op::Div, &[len, size]), size)
            } else if kind == IterKind::RaggedChunks {
                let whole = self.compute(Op::Div, &[len, size]);
                let covered = self.compute(Op::Mul, &[whole, size]);
                let has_rest = self.compute(Op::Lt, &[covered, len]);
                let rest = self.cast(has_rest, self.usize());
                (self.compute(Op::Add, &[whole, rest]), size)
            } else {
                let overlap = self.compute_with(Op::Sub, size, 1);
                let overlap = self.compute(Op::Min, &[len, overlap]);
                (self.compute(Op::Sub, &[len, overlap]), self.size(1))
            };
            return Ok(self.counted(count, move |this, index| {
                let start = this.compute(Op::Mul, &[index, stride]);
                let mut size = size;
                if kind == IterKind::RaggedChunks {
                    let left = this.compute(Op::Sub, &[len, start]);
                    size = this.compute(Op::Min, &[size, left]);
                }
                Ok(this.subslice(&slice, start, size)?.pointer())
            }));
        }

        let Items { mut any, mut last, mut count, at: inner } = self.items(&parts[0])?;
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

/// Asks `inner` for the position that `op` makes of `amount` and its own.
fn moved(op: Op, amount: Operand, inner: ItemAt) -> ItemAt {
    Box::new(move |this, position| {
        let position = this.positions(op, amount, position);
        inner(this, position)
    })
}
