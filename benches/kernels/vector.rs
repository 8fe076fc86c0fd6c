//! The vectors and small functions that several kernels use. `vector.cuh` has the same in CUDA C.

use std::ops::{Add, Mul, Sub};
use warpwright::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Vec4 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub w: f32,
}

#[device]
impl Vec3 {
    pub fn new(x: f32, y: f32, z: f32) -> Self {
        Self { x, y, z }
    }

    pub fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn extend(self, w: f32) -> Vec4 {
        Vec4 { x: self.x, y: self.y, z: self.z, w }
    }
}

#[device]
impl Vec4 {
    pub fn xyz(self) -> Vec3 {
        Vec3::new(self.x, self.y, self.z)
    }
}

#[device]
impl Add for Vec3 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

#[device]
impl Sub for Vec3 {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

#[device]
impl Mul<f32> for Vec3 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}

/// The force of a soft spring between two particles, which reaches as far as 1. `w` is the stiffness.
#[device]
pub fn repulsion(own: Vec4, other: Vec4) -> Option<Vec3> {
    let offset = own.xyz() - other.xyz();
    let squared = offset.dot(offset);
    if squared < 1.0 { Some(offset * (own.w * other.w * (1.0 - squared))) } else { None }
}

/// Spreads each bit of `key` over the whole word.
#[device]
pub fn hash(key: u32) -> u32 {
    let mixed = (key ^ (key >> 16)).wrapping_mul(0x9E37_79B1);
    mixed ^ (mixed >> 15)
}

/// A linear congruential generator.
#[device]
pub struct Generator {
    pub state: u32,
}

#[device]
impl Generator {
    /// A number above 0, and at most 1.
    pub fn uniform(&mut self) -> f32 {
        self.state = self.state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        ((self.state >> 8) + 1) as f32 / 16_777_216.0
    }
}
