#![forbid(unsafe_code)]

use warpwright::prelude::*;
use warpwright::{Binder, Callable, Input, Output};

// What `#[device]` and `#[kernel]` write needs no `unsafe` of the user's.
#[device]
#[derive(Clone, Copy)]
struct Length(u32);

#[kernel]
fn fill(out: &mut LinearView<u32>, length: Length) {
    out[ABSOLUTE_POS] = length.0;
}

struct Forged;

impl Output<LinearView<u32>> for Forged {
    fn pass(&self, _: &mut Binder) {}
}

impl Input<LinearView<u32>> for Forged {
    fn pass(&self, _: &mut Binder) {}
}

impl DeviceValue for Forged {
    fn bind(&self, _: &mut Binder) {}
}

impl Callable<fn()> for Forged {}

fn main() {}
