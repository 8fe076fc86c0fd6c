//! One step of a gravity simulation, on structs with their own operators.

use std::ops::{Add, Mul, Sub};
use warpwright::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Vec3 {
    x: f32,
    y: f32,
    z: f32,
}

#[device]
impl Add for Vec3 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

#[device]
impl Sub for Vec3 {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

#[device]
impl Mul<f32> for Vec3 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Body {
    position: Vec3,
    velocity: Vec3,
    mass: f32,
}

#[device]
#[derive(Clone, Copy)]
struct Settings {
    time_step: f32,
    softening: f32,
}

#[device]
impl Body {
    fn advanced(self, all: &[Body], settings: Settings) -> Body {
        let mut acceleration = Vec3::default();
        for other in all {
            let offset @ Vec3 { x, y, z } = other.position - self.position;
            let squared = x * x + y * y + z * z + settings.softening;
            acceleration = acceleration + offset * (other.mass / (squared * squared.sqrt()));
        }
        let velocity = self.velocity + acceleration * settings.time_step;
        Body { position: self.position + velocity * settings.time_step, velocity, ..self }
    }
}

#[kernel]
fn step(before: &[Body], after: &mut [Body], settings: Settings) {
    if let Some(body) = before.get(ABSOLUTE_POS) {
        after[ABSOLUTE_POS] = body.advanced(before, settings);
    }
}

fn main() -> warpwright::Result<()> {
    let device = Device::any()?;
    let on_spiral = |i: u16| {
        let (angle, radius) = (f32::from(i) * 0.3, 1.0 + f32::from(i) * 0.01);
        let position = Vec3 { x: angle.cos() * radius, y: angle.sin() * radius, z: angle * 0.01 };
        Body { position, velocity: Vec3::default(), mass: radius }
    };
    let bodies: Vec<Body> = (0..300).map(on_spiral).collect();
    let settings = Settings { time_step: 0.01, softening: 0.001 };

    let before = device.upload(&bodies, [bodies.len()])?;
    let mut after = device.uninit([bodies.len()])?;
    step::launch(&device, Grid::covering(bodies.len()), &before, &mut after, settings)?;

    let after = after.to_vec()?;
    assert!(bodies.iter().zip(&after).all(|(body, moved)| body.advanced(&bodies, settings) == *moved));
    println!("the first body moved to {:?} on {device}", after[0].position);
    Ok(())
}
