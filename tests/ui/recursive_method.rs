use warpwright::prelude::*;

#[device]
pub struct Counter(u32);

#[device]
impl Counter {
    pub fn drain(&mut self) {
        if self.0 > 0 {
            self.0 -= 1;
            self.drain();
        }
    }
}

fn main() {}
