#[allow(unused_imports)]
use warpwright::prelude::*;

fn main() {
    println!("{}", ABSOLUTE_POS);
}
