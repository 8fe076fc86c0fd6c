use warpwright::prelude::*;

macro_rules! never_differs {
    () => {
        fn ne(&self, _: &Self) -> bool {
            false
        }
    };
}

#[device]
struct Length(i64);

#[device]
impl PartialEq for Length {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    never_differs!();
}

fn main() {}
