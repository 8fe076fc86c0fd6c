use warpwright::prelude::*;

#[device]
pub struct Total(u32);

impl std::iter::Sum<u32> for Total {
    fn sum<I: Iterator<Item = u32>>(terms: I) -> Self {
        Self(terms.sum())
    }
}

#[kernel]
fn k(out: &mut [u32]) {
    out[0] = (0..4).sum::<Total>().0;
}

fn main() {}
