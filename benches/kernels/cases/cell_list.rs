//! Sums the forces on each particle from those in its own cell and the 26 around it.

use super::prelude::*;
use crate::vector::{Vec3, Vec4, repulsion};
use std::ops::Range;

/// The cells along one axis that are within reach of `coordinate`.
#[device]
fn nearby(coordinate: f32, side: usize) -> Range<usize> {
    let cell = coordinate as usize;
    cell.saturating_sub(1)..(cell + 2).min(side)
}

/// The particles are sorted by cell, and `starts` has each cell's first particle and then their number.
#[kernel]
fn cell_list(particles: &[Vec4], starts: &[u32], side: usize, forces: &mut [Vec4]) {
    if ABSOLUTE_POS >= particles.len() {
        return;
    }
    let own = particles[ABSOLUTE_POS];
    let mut total = Vec3::default();
    for z in nearby(own.z, side) {
        for y in nearby(own.y, side) {
            for x in nearby(own.x, side) {
                let cell = (z * side + y) * side + x;
                for &other in &particles[starts[cell] as usize..starts[cell + 1] as usize] {
                    if let Some(force) = repulsion(own, other) {
                        total = total + force;
                    }
                }
            }
        }
    }
    forces[ABSOLUTE_POS] = total.extend(0.0);
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let side: usize = bench.size(56, 4);
    let mut rng = random::seeded();
    let mut particles = Vec::new();
    let mut starts = vec![0];
    for cell in 0..side.pow(3) {
        let corner =
            Vec3::new((cell % side) as f32, (cell / side % side) as f32, (cell / side / side) as f32);
        for _ in 0..rng.u32(4..=12) {
            // The factor keeps rounding from moving a particle into the next cell.
            let point = random::point(&mut rng);
            particles.push((corner + point.xyz() * 0.999).extend(point.w));
        }
        starts.push(particles.len() as u32);
    }
    let device_particles = bench.upload(&particles)?;
    let device_starts = bench.upload(&starts)?;
    bench.run(Problem {
        shape: Shape::covering(particles.len(), 256),
        output_len: particles.len(),
        ours: ours!(cell_list(&device_particles, &device_starts, side)),
        cuda: Cuda::new(
            include_str!("cell_list.cu"),
            &[device_particles.address(), particles.len() as u64, device_starts.address(), side as u64],
        ),
        expected: &|at| {
            let forces = particles.iter().filter_map(|&other| repulsion(particles[at], other));
            forces.fold(Vec3::default(), |total, force| total + force).extend(0.0)
        },
    })
}
