//! The gravity between all pairs of bodies, which pass through shared memory a tile at a time.

use super::prelude::*;
use crate::vector::{Vec3, Vec4};

const TILE: usize = 128;
const SOFTENING: f32 = 0.01;

/// The number of bodies is a multiple of `TILE`, and `w` is a body's mass.
#[device]
fn accelerate(bodies: &[Vec4], accelerations: &mut [Vec4]) {
    let tile = shared::<[Vec4; TILE]>();
    let own = bodies[ABSOLUTE_POS].xyz();
    let mut total = Vec3::default();
    for start in (0..bodies.len()).step_by(TILE) {
        tile[THREAD_POS] = bodies[start + THREAD_POS];
        sync_block();
        for other in tile.iter() {
            let offset = other.xyz() - own;
            let inverse = (offset.dot(offset) + SOFTENING).rsqrt();
            total = total + offset * (other.w * inverse * inverse * inverse);
        }
        sync_block();
    }
    accelerations[ABSOLUTE_POS] = total.extend(0.0);
}

#[kernel]
fn nbody(bodies: &[Vec4], accelerations: &mut [Vec4]) {
    accelerate(bodies, accelerations);
}

#[kernel(fma)]
fn nbody_fma(bodies: &[Vec4], accelerations: &mut [Vec4]) {
    accelerate(bodies, accelerations);
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    compare(bench, false)
}

pub fn run_fma(bench: &Bench) -> Result<Outcome> {
    compare(bench, true)
}

fn compare(bench: &Bench, fma: bool) -> Result<Outcome> {
    let len = bench.size(256 * TILE, 2 * TILE);
    let bodies = random::values(&mut random::seeded(), len, |rng| {
        let point = random::point(rng);
        point.xyz().extend(point.w / len as f32)
    });
    let device_bodies = bench.upload(&bodies)?;
    let ours = if fma { ours!(nbody_fma(&device_bodies)) } else { ours!(nbody(&device_bodies)) };
    bench.run(Problem {
        shape: Shape::covering(len, TILE),
        output_len: len,
        ours,
        cuda: Cuda::new(include_str!("nbody.cu"), &[device_bodies.address(), len as u64]).with_fma(fma),
        expected: &|at| {
            let pulls = bodies.iter().map(|other| {
                let offset = other.xyz() - bodies[at].xyz();
                offset * (f64::from(other.w) * f64::from(offset.dot(offset) + SOFTENING).powf(-1.5)) as f32
            });
            pulls.fold(Vec3::default(), |total, pull| total + pull).extend(0.0)
        },
    })
}
