//! One step of a D2Q9 lattice-Boltzmann fluid on a periodic grid, which bounces back from solid cells.

use super::prelude::*;

const DIRECTIONS: usize = 9;
const VELOCITIES: [(i32, i32); DIRECTIONS] =
    [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
const OPPOSITE: [usize; DIRECTIONS] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const AXIAL: f32 = 1.0 / 9.0;
const DIAGONAL: f32 = 1.0 / 36.0;
const WEIGHTS: [f32; DIRECTIONS] =
    [4.0 / 9.0, AXIAL, AXIAL, AXIAL, AXIAL, DIAGONAL, DIAGONAL, DIAGONAL, DIAGONAL];

/// The position from which `velocity` leads to `at`, on a periodic axis of `len` cells.
#[device]
fn upstream(at: usize, velocity: i32, len: usize) -> usize {
    match velocity {
        1 if at == 0 => len - 1,
        1 => at - 1,
        -1 if at + 1 == len => 0,
        -1 => at + 1,
        _ => at,
    }
}

/// `current` and `next` hold a plane of populations for each direction. `omega` is the rate of relaxation.
#[kernel]
fn lattice_boltzmann(
    current: &[f32],
    solid: &[bool],
    width: usize,
    height: usize,
    omega: f32,
    next: &mut [f32],
) {
    let (x, y) = (ABSOLUTE_POS_X, ABSOLUTE_POS_Y);
    if x >= width || y >= height {
        return;
    }
    let plane = width * height;
    let cell = y * width + x;
    let populations: [f32; DIRECTIONS] = std::array::from_fn(|i| {
        let (cx, cy) = VELOCITIES[i];
        current[i * plane + upstream(y, cy, height) * width + upstream(x, cx, width)]
    });
    if solid[cell] {
        for (i, &opposite) in OPPOSITE.iter().enumerate() {
            next[i * plane + cell] = populations[opposite];
        }
        return;
    }
    let mut density = 0.0;
    let (mut momentum_x, mut momentum_y) = (0.0, 0.0);
    for (&population, &(cx, cy)) in populations.iter().zip(VELOCITIES.iter()) {
        density += population;
        momentum_x += population * cx as f32;
        momentum_y += population * cy as f32;
    }
    let (ux, uy) = (momentum_x / density, momentum_y / density);
    let speed_squared = ux * ux + uy * uy;
    for (i, &population) in populations.iter().enumerate() {
        let (cx, cy) = VELOCITIES[i];
        let along = cx as f32 * ux + cy as f32 * uy;
        let equilibrium =
            WEIGHTS[i] * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * speed_squared);
        next[i * plane + cell] = population + omega * (equilibrium - population);
    }
}

/// The population of one direction at equilibrium, for the density and momentum of `populations`.
fn host_equilibrium(populations: [f64; DIRECTIONS], direction: usize) -> f64 {
    let velocities = VELOCITIES.map(|(cx, cy)| [f64::from(cx), f64::from(cy)]);
    let density: f64 = populations.iter().sum();
    let momentum = |axis: usize| (0..DIRECTIONS).map(|i| populations[i] * velocities[i][axis]).sum::<f64>();
    let (ux, uy) = (momentum(0) / density, momentum(1) / density);
    let along = velocities[direction][0] * ux + velocities[direction][1] * uy;
    let expansion = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy);
    f64::from(WEIGHTS[direction]) * density * expansion
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [width, height]: [usize; 2] = bench.size([3200, 2000], [37, 11]);
    let plane = width * height;
    let omega = 1.7f32;
    let mut rng = random::seeded();
    let mut current = Vec::with_capacity(DIRECTIONS * plane);
    for weight in WEIGHTS {
        current
            .append(&mut random::values(&mut rng, plane, |rng| weight * (1.0 + 0.2 * random::signed(rng))));
    }
    let solid = random::values(&mut rng, plane, |rng| rng.f32() < 0.02);
    let device_current = bench.upload(&current)?;
    let device_solid = bench.upload(&solid)?;
    let threads = [32, 8, 1];
    bench.run(Problem {
        shape: Shape { blocks: [width.div_ceil(threads[0]), height.div_ceil(threads[1]), 1], threads },
        output_len: DIRECTIONS * plane,
        ours: ours!(lattice_boltzmann(&device_current, &device_solid, width, height, omega)),
        cuda: Cuda::new(
            include_str!("lattice_boltzmann.cu"),
            &[
                device_current.address(),
                device_solid.address(),
                width as u64,
                height as u64,
                omega.to_bits().into(),
            ],
        ),
        expected: &|at| {
            let direction = at / plane;
            let cell = at % plane;
            let populations = std::array::from_fn(|i| {
                let (cx, cy) = VELOCITIES[i];
                let x = ((cell % width) as i32 - cx).rem_euclid(width as i32) as usize;
                let y = ((cell / width) as i32 - cy).rem_euclid(height as i32) as usize;
                f64::from(current[i * plane + y * width + x])
            });
            if solid[cell] {
                return populations[OPPOSITE[direction]] as f32;
            }
            let population = populations[direction];
            (population + f64::from(omega) * (host_equilibrium(populations, direction) - population)) as f32
        },
    })
}
