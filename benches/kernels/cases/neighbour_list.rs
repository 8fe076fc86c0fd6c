//! Sums the forces on each particle from those in its list.

use super::prelude::*;
use crate::vector::{Vec3, Vec4, repulsion};

const MOST_NEIGHBOURS: usize = 32;

/// `neighbours` holds every particle's first neighbour, then every particle's second, and so on.
#[kernel]
fn neighbour_list(particles: &[Vec4], counts: &[u32], neighbours: &[u32], forces: &mut [Vec4]) {
    let i = ABSOLUTE_POS;
    let Some(&own) = particles.get(i) else { return };
    let mut total = Vec3::default();
    for slot in 0..counts[i] as usize {
        let other = particles[neighbours[slot * particles.len() + i] as usize];
        if let Some(force) = repulsion(own, other) {
            total = total + force;
        }
    }
    forces[i] = total.extend(0.0);
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let len = bench.size(1 << 20, 300);
    let mut rng = random::seeded();
    let particles = random::values(&mut rng, len, random::point);
    let counts = random::values(&mut rng, len, |rng| rng.u32(24..=MOST_NEIGHBOURS as u32));
    // Particles are sorted in space, so that neighbours are near each other in memory.
    let mut neighbours = random::values(&mut rng, len * MOST_NEIGHBOURS, |rng| rng.u32(..4096));
    for (at, neighbour) in neighbours.iter_mut().enumerate() {
        *neighbour = (at as u32 + *neighbour) % len as u32;
    }
    let device_particles = bench.upload(&particles)?;
    let device_counts = bench.upload(&counts)?;
    let device_neighbours = bench.upload(&neighbours)?;
    bench.run(Problem {
        shape: Shape::covering(len, 256),
        output_len: len,
        ours: ours!(neighbour_list(&device_particles, &device_counts, &device_neighbours)),
        cuda: Cuda::new(
            include_str!("neighbour_list.cu"),
            &[device_particles.address(), device_counts.address(), device_neighbours.address(), len as u64],
        ),
        expected: &|at| {
            let listed = neighbours[at..].iter().step_by(len).take(counts[at] as usize);
            let forces = listed.filter_map(|&other| repulsion(particles[at], particles[other as usize]));
            forces.fold(Vec3::default(), |total, force| total + force).extend(0.0)
        },
    })
}
