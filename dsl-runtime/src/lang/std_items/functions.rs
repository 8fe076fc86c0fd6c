//! Free functions of std, in modules named as theirs are. The macros know their names.

pub use super::iter::sources as iter;

pub mod mem {
    use crate::device;

    #[device(mirror)]
    pub fn swap<T>(a: &mut T, b: &mut T) {
        (*a, *b) = (*b, *a);
    }

    #[device(mirror)]
    pub fn replace<T>(place: &mut T, value: T) -> T {
        let before = *place;
        *place = value;
        before
    }

    #[device(mirror)]
    pub fn take<T: Default>(place: &mut T) -> T {
        replace(place, T::default())
    }

    #[device(mirror)]
    pub fn size_of<T>() -> usize {
        const { std::mem::size_of::<T>() }
    }

    #[device(mirror)]
    pub fn align_of<T>() -> usize {
        const { std::mem::align_of::<T>() }
    }
}

pub mod cmp {
    use crate::device;

    #[device(mirror)]
    pub fn min<T: Ord>(a: T, b: T) -> T {
        a.min(b)
    }

    #[device(mirror)]
    pub fn max<T: Ord>(a: T, b: T) -> T {
        a.max(b)
    }
}

pub mod array {
    use crate::describe::Intrinsic;
    use crate::device;

    #[device(mirror)]
    #[intrinsic(Intrinsic::FromFn(Some(N)))]
    pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(element: F) -> [T; N] {}
}
