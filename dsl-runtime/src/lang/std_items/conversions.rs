//! `TryFrom`, numbers as bytes, and bytes as ASCII.

use crate::describe::Intrinsic;
use crate::device;
use crate::lang::{Float, Int, Scalar};

/// A value as another type that the device holds in the same way.
#[device(mirror)]
#[intrinsic(Intrinsic::Identity)]
pub(super) fn retyped<T, U>(value: T) -> U {}

/// The device side of `TryFrom<T>`, whose errors say nothing.
#[device(track_caller)]
#[diagnostic::on_unimplemented(
    message = "device code cannot try to convert `{T}` into `{Self}`",
    note = "`try_from` converts between integers, and from slices to arrays"
)]
pub trait Attempt<T>: Sized {
    fn attempt(value: T) -> Option<Self>;
}

#[device(track_caller)]
impl<T: Int, U: Int> Attempt<T> for U {
    fn attempt(value: T) -> Option<U> {
        let converted = U::cast_from(value);
        (T::cast_from(converted) == value && converted.is_negative() == value.is_negative())
            .then_some(converted)
    }
}

#[device(track_caller)]
impl<'a, T, const N: usize> Attempt<&'a [T]> for &'a [T; N] {
    fn attempt(slice: &'a [T]) -> Option<Self> {
        if slice.len() == N { slice.first_chunk() } else { None }
    }
}

#[device(track_caller)]
impl<'a, T, const N: usize> Attempt<&'a mut [T]> for &'a mut [T; N] {
    fn attempt(slice: &'a mut [T]) -> Option<Self> {
        if slice.len() == N { slice.first_chunk_mut() } else { None }
    }
}

#[device(track_caller)]
impl<'a, T: Copy, const N: usize> Attempt<&'a [T]> for [T; N] {
    fn attempt(slice: &'a [T]) -> Option<Self> {
        (slice.len() == N).then(|| std::array::from_fn(|i| slice[i]))
    }
}

#[device(mirror = TryFromMethod)]
impl<T, U: TryFrom<T> + Attempt<T>> U {
    fn try_from(value: T) -> Result<U, U::Error> {
        U::attempt(value).ok_or(retyped(()))
    }
}

#[device(mirror = TryIntoMethod)]
impl<T, U: TryFrom<T> + Attempt<T>> T {
    fn try_into(self) -> Result<U, U::Error> {
        U::try_from(self)
    }
}

/// A number of `N` bytes.
#[device(track_caller)]
pub trait Bytes<const N: usize>: Scalar {
    type Word: Int;

    fn to_word(self) -> Self::Word {
        Self::Word::cast_from(self)
    }

    fn from_word(word: Self::Word) -> Self {
        Self::cast_from(word)
    }
}

macro_rules! bytes {
    ($($len:literal $word:ident: $($integer:ident)* $(, $float:ident)?;)*) => {$(
        $(
            #[device(track_caller)]
            impl Bytes<$len> for $integer {
                type Word = $word;
            }
        )*
        $(
            #[device(track_caller)]
            impl Bytes<$len> for $float {
                type Word = $word;

                fn to_word(self) -> $word {
                    Float::to_bits(self)
                }

                fn from_word(word: $word) -> Self {
                    <Self as Float>::from_bits(word)
                }
            }
        )?
    )*};
}

bytes! {
    1 u8: u8 i8;
    2 u16: u16 i16;
    4 u32: u32 i32, f32;
    8 u64: u64 i64 usize isize, f64;
    16 u128: u128 i128;
}

#[device(mirror)]
fn lowest_first<T: Bytes<N>, const N: usize>(value: T) -> [u8; N] {
    std::array::from_fn(|i| u8::cast_from(value.to_word() >> (8 * i as u32)))
}

#[device(mirror)]
fn from_lowest_first<T: Bytes<N>, const N: usize>(bytes: [u8; N]) -> T {
    let mut word = T::Word::cast_from(0u8);
    #[unroll]
    for i in 0..N {
        word |= T::Word::cast_from(bytes[i]) << (8 * i as u32);
    }
    T::from_word(word)
}

#[device(mirror)]
fn reversed<const N: usize>(bytes: [u8; N]) -> [u8; N] {
    std::array::from_fn(|i| bytes[N - 1 - i])
}

// Every GPU is little-endian.
#[device(mirror = ByteMethods)]
impl<T: Bytes<N>, const N: usize> T {
    fn to_le_bytes(self) -> [u8; N] {
        lowest_first(self)
    }

    fn to_ne_bytes(self) -> [u8; N] {
        lowest_first(self)
    }

    fn to_be_bytes(self) -> [u8; N] {
        reversed(lowest_first(self))
    }

    fn from_le_bytes(bytes: [u8; N]) -> T {
        from_lowest_first(bytes)
    }

    fn from_ne_bytes(bytes: [u8; N]) -> T {
        from_lowest_first(bytes)
    }

    fn from_be_bytes(bytes: [u8; N]) -> T {
        from_lowest_first(reversed(bytes))
    }
}

#[device(mirror = AsciiMethods)]
impl u8 {
    fn is_ascii(&self) -> bool {
        *self < 128
    }

    fn is_ascii_digit(&self) -> bool {
        matches!(*self, b'0'..=b'9')
    }

    fn is_ascii_hexdigit(&self) -> bool {
        matches!(*self, b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F')
    }

    fn is_ascii_lowercase(&self) -> bool {
        matches!(*self, b'a'..=b'z')
    }

    fn is_ascii_uppercase(&self) -> bool {
        matches!(*self, b'A'..=b'Z')
    }

    fn is_ascii_alphabetic(&self) -> bool {
        self.is_ascii_lowercase() || self.is_ascii_uppercase()
    }

    fn is_ascii_alphanumeric(&self) -> bool {
        self.is_ascii_alphabetic() || self.is_ascii_digit()
    }

    fn is_ascii_graphic(&self) -> bool {
        matches!(*self, b'!'..=b'~')
    }

    fn is_ascii_punctuation(&self) -> bool {
        self.is_ascii_graphic() && !self.is_ascii_alphanumeric()
    }

    fn is_ascii_whitespace(&self) -> bool {
        matches!(*self, b' ' | b'\t' | b'\n' | b'\r' | 12)
    }

    fn is_ascii_control(&self) -> bool {
        matches!(*self, ..b' ' | 127)
    }

    fn to_ascii_lowercase(&self) -> u8 {
        if self.is_ascii_uppercase() { *self - b'A' + b'a' } else { *self }
    }

    fn to_ascii_uppercase(&self) -> u8 {
        if self.is_ascii_lowercase() { *self - b'a' + b'A' } else { *self }
    }

    fn eq_ignore_ascii_case(&self, other: &u8) -> bool {
        self.to_ascii_lowercase() == other.to_ascii_lowercase()
    }
}
