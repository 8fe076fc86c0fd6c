//! Buffer elements, and the arrays, tuples and references that are built from device values.

use crate::describe::twin::Printable;
use crate::describe::{Binder, DeviceValue, Layout, Stored};

/// What a tensor can hold: numbers, `bool`, and arrays, tuples and `Copy` `#[device]` structs of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tensor's element",
    note = "elements are numbers, `bool`, and arrays, tuples and `Copy` `#[device]` structs of them; an enum has no known layout"
)]
pub trait Element: Stored + DeviceValue + Copy + Send + Sync {}

impl<T: Element, const N: usize> Element for [T; N] {}

// SAFETY: an array's elements follow each other without gaps.
unsafe impl<T: Stored, const N: usize> Stored for [T; N] {
    const LAYOUT: &'static Layout = &Layout::Array(T::LAYOUT, N);
}

// SAFETY: the length is the number of elements that follow.
unsafe impl<T: DeviceValue> DeviceValue for [T] {
    fn bind(&self, binder: &mut Binder) {
        binder.array(self.len());
        self.iter().for_each(|element| element.bind(binder));
    }
}

// SAFETY: on the device, an array is described as its slice is.
unsafe impl<T: DeviceValue, const N: usize> DeviceValue for [T; N] {
    fn bind(&self, binder: &mut Binder) {
        self.as_slice().bind(binder);
    }
}

// SAFETY: a shared reference is followed by what it points to.
unsafe impl<T: DeviceValue + ?Sized> DeviceValue for &T {
    fn bind(&self, binder: &mut Binder) {
        binder.reference(false);
        T::bind(self, binder);
    }
}

impl<T: Printable, const N: usize> Printable for [T; N] {}
impl<T: Printable + ?Sized> Printable for &T {}
impl<T: Printable + ?Sized> Printable for &mut T {}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Element),*> Element for ($($name,)*) {}
        impl<$($name: Printable),*> Printable for ($($name,)*) {}

        // SAFETY: the offsets are rustc's own.
        unsafe impl<$($name: Stored),*> Stored for ($($name,)*) {
            const LAYOUT: &'static Layout = &Layout::Record {
                variant: None,
                size: size_of::<Self>(),
                align: align_of::<Self>(),
                fields: &[$((std::mem::offset_of!(Self, $index), $name::LAYOUT)),*],
            };
        }

        // SAFETY: the fields follow in their order.
        unsafe impl<$($name: DeviceValue),*> DeviceValue for ($($name,)*) {
            fn bind(&self, binder: &mut Binder) {
                binder.tuple(<[usize]>::len(&[$($index),*]));
                $(self.$index.bind(binder);)*
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}
