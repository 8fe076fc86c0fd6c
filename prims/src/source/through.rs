use super::{Apply, At, Function, Layout, Read, Source, Target, Traversal, Write};
use std::marker::PhantomData;
use warpwright::Binder;
use warpwright::prelude::*;

/// A target of `T` that applies a function to each value and the element of a source at its place, and writes the result.
/// That source is read only then, so it takes no registers before.
#[device]
pub struct Through<T, S, F, Inner> {
    source: S,
    function: F,
    target: Inner,
    value: PhantomData<T>,
}

impl<T, S, F, Inner> Through<T, S, F, Inner> {
    pub fn new(source: S, function: F, target: Inner) -> Self {
        Self { source, function, target, value: PhantomData }
    }
}

// SAFETY: it binds the fields of its writer in their order, and has the layout of its target.
unsafe impl<T: Element, S: Source, F, Inner: Target> Target for Through<T, S, F, Inner>
where
    F: Apply<(T, S::Item), OnDevice: Function<(T, S::Item), Output = Inner::Item>>,
{
    type Item = T;
    type Writer = Through<T, S::Reader, F::OnDevice, Inner::Writer>;

    fn widest(&self) -> usize {
        self.target.widest()
    }

    fn home(&self) -> &Device {
        self.target.home()
    }

    fn first_layout(&self) -> Layout<'_> {
        self.target.first_layout()
    }

    fn bind_writer(&self, traversal: &Traversal, binder: &mut Binder) {
        binder.record::<Self::Writer>();
        // No kernel stages the sources of its target.
        self.source.bind_reader(&Traversal { crossing: None, ..traversal.clone() }, binder);
        self.function.bind_function(binder);
        self.target.bind_writer(traversal, binder);
        self.value.bind(binder);
    }
}

#[device]
impl<T: Element, R: Read, F: Function<(T, R::Item)>, W: Write<Item = F::Output>> Write
    for Through<T, R, F, W>
{
    type Item = T;

    fn write(&mut self, at: At, value: T) {
        self.target.write(at, self.function.call((value, self.source.read(at))));
    }

    fn write_run(&mut self, at: At, values: &[T]) {
        let others = self.source.read_run(at, values.len());
        self.target
            .write_run(at, &Sequence::from_fn(values.len(), |i| self.function.call((values[i], others[i]))));
    }

    fn skew(&self, at: At, width: usize) -> usize {
        self.target.skew(at, width)
    }
}
