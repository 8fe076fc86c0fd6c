//! The engines trust these traits' answers, so safe code cannot implement them.

use warpwright::prelude::*;
use warpwright::prims::{Apply, Axes, Segments, Source, Splat, Target, __private::*};
use warpwright::{Binder, Dims, Result, Strides};

struct Mine;

impl Source for Mine {
    type Item = u8;
    type Reader = ViewReader<u8>;
    fn widest(&self) -> usize { 1 }
    fn home(&self) -> Option<&Device> { None }
    fn shape(&self) -> Result<Dims> { todo!() }
    fn for_each_layout(&self, _: &mut dyn FnMut(Layout)) {}
    fn bind_reader(&self, _: &Traversal, _: &mut Binder) {}
}

impl Target for Mine {
    type Item = u8;
    type Writer = ViewWriter<u8>;
    fn widest(&self) -> usize { 1 }
    fn home(&self) -> &Device { todo!() }
    fn first_layout(&self) -> Layout<'_> { todo!() }
    fn bind_writer(&self, _: &Traversal, _: &mut Binder) {}
}

impl Apply<u8> for Mine {
    type OnDevice = prims::elementwise::Unary;
    fn bind_function(&self, _: &mut Binder) {}
}

impl Axes for Mine {
    fn positions(&self, _: &Strides) -> Result<Dims> { todo!() }
}

impl Segments for Mine {
    fn offsets(&self, _: usize) -> Result<DeviceTensor<i64>> { todo!() }
    fn heads(&self, _: usize) -> Result<impl Source<Item = bool>> { Ok::<Splat<bool>, _>(prims::scalar(true)) }
}

fn main() {}
