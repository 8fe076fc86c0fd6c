use super::{Element, Sequence};
use crate::describe::Intrinsic;
use crate::device;
use crate::ir::Alignment;

/// Loads and stores of several neighbouring elements at once, up to 16 bytes in one instruction.
///
/// The first element's address must be a multiple of the access size: the largest power of two, up to 16,
/// that divides the vector's bytes. Otherwise the kernel faults. Tensors and shared arrays start aligned.
#[device]
pub trait Vectors<T: Element> {
    /// The `N` elements from `index` on.
    fn load_vector<const N: usize>(&self, index: usize) -> [T; N] {
        let values = self.load_sequence(index, N);
        std::array::from_fn(|i| values[i])
    }

    /// The `len` elements from `index` on. `len` must be known when the kernel is compiled.
    fn load_sequence(&self, index: usize, len: usize) -> Sequence<T>;

    /// As `load_sequence`, from any index. It costs a second load, which the cache serves, and a shift.
    fn load_unaligned(&self, index: usize, len: usize) -> Sequence<T>;

    /// Writes `values`, an array or a `Sequence`, from `index` on.
    fn store_vector(&mut self, index: usize, values: &[T]);

    /// As `store_vector`, at any index. Where that is not aligned, it writes element by element.
    fn store_unaligned(&mut self, index: usize, values: &[T]);

    /// Starts to bring the memory at `index` into the L2 cache. Out of bounds, it does nothing.
    fn prefetch(&self, index: usize);
}

#[device]
impl<T: Element> Vectors<T> for [T] {
    #[intrinsic(Intrinsic::LoadVector(Some(N), Alignment::Whole))]
    fn load_vector<const N: usize>(&self, index: usize) -> [T; N] {
        std::array::from_fn(|i| self[index + i])
    }

    #[intrinsic(Intrinsic::LoadVector(None, Alignment::Whole))]
    fn load_sequence(&self, index: usize, len: usize) -> Sequence<T> {
        self[index..][..len].into()
    }

    #[intrinsic(Intrinsic::StoreVector(Alignment::Whole))]
    fn store_vector(&mut self, index: usize, values: &[T]) {
        self[index..][..values.len()].copy_from_slice(values);
    }

    #[intrinsic(Intrinsic::LoadVector(None, Alignment::Scalar))]
    fn load_unaligned(&self, index: usize, len: usize) -> Sequence<T> {
        self.load_sequence(index, len)
    }

    #[intrinsic(Intrinsic::StoreVector(Alignment::Scalar))]
    fn store_unaligned(&mut self, index: usize, values: &[T]) {
        self.store_vector(index, values);
    }

    #[intrinsic(Intrinsic::Prefetch)]
    fn prefetch(&self, _index: usize) {}
}
