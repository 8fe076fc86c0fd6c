//! Traces diffuse paths among grey spheres under a sky.

use super::prelude::*;
use crate::vector::{Generator, Vec3, hash};

const SAMPLES: u32 = 4;
const BOUNCES: u32 = 4;

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Sphere {
    centre: Vec3,
    radius: f32,
    albedo: f32,
}

#[device]
struct Ray {
    origin: Vec3,
    direction: Vec3,
}

#[device]
impl Sphere {
    /// How far along `ray` it meets the sphere.
    fn hit(&self, ray: &Ray) -> Option<f32> {
        let offset = ray.origin - self.centre;
        let along = offset.dot(ray.direction);
        let discriminant = along * along - (offset.dot(offset) - self.radius * self.radius);
        if discriminant < 0.0 {
            return None;
        }
        let distance = -along - discriminant.sqrt();
        if distance > 0.001 { Some(distance) } else { None }
    }
}

#[device]
fn normalised(vector: Vec3) -> Vec3 {
    vector * (1.0 / vector.dot(vector).sqrt())
}

#[device]
fn trace(spheres: &[Sphere], mut ray: Ray, generator: &mut Generator) -> f32 {
    let mut weight = 1.0;
    for _ in 0..BOUNCES {
        let mut nearest: Option<(f32, &Sphere)> = None;
        for sphere in spheres {
            if let Some(distance) = sphere.hit(&ray)
                && nearest.is_none_or(|(best, _)| distance < best)
            {
                nearest = Some((distance, sphere));
            }
        }
        let Some((distance, sphere)) = nearest else {
            return weight * (0.5 + 0.5 * ray.direction.y);
        };
        let origin = ray.origin + ray.direction * distance;
        let scatter =
            Vec3::new(generator.uniform() - 0.5, generator.uniform() - 0.5, generator.uniform() - 0.5);
        ray = Ray { origin, direction: normalised(normalised(origin - sphere.centre) + scatter) };
        weight *= sphere.albedo;
    }
    0.0
}

#[device]
fn shade(spheres: &[Sphere], side: usize, x: usize, y: usize) -> f32 {
    let mut generator = Generator { state: hash((y * side + x) as u32) };
    let mut light = 0.0;
    for _ in 0..SAMPLES {
        let u = (x as f32 + generator.uniform()) / side as f32 - 0.5;
        let v = (y as f32 + generator.uniform()) / side as f32 - 0.5;
        let ray = Ray { origin: Vec3::default(), direction: normalised(Vec3::new(u, v, 1.0)) };
        light += trace(spheres, ray, &mut generator);
    }
    light / SAMPLES as f32
}

#[kernel]
fn path_tracer(spheres: &[Sphere], side: usize, image: &mut [f32]) {
    let (x, y) = (ABSOLUTE_POS_X, ABSOLUTE_POS_Y);
    if x < side && y < side {
        image[y * side + x] = shade(spheres, side, x, y);
    }
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let side: usize = bench.size(1024, 10);
    let spheres = random::values(&mut random::seeded(), 32, |rng| Sphere {
        centre: Vec3::new(random::signed(rng) * 4.0, random::signed(rng) * 4.0, 7.0 + rng.f32() * 4.0),
        radius: 0.5 + rng.f32(),
        albedo: rng.f32(),
    });
    let scene = bench.upload(&spheres)?;
    bench.run(Problem {
        shape: Shape { blocks: [side.div_ceil(16), side.div_ceil(8), 1], threads: [16, 8, 1] },
        output_len: side * side,
        ours: ours!(path_tracer(&scene, side)),
        cuda: Cuda::new(
            include_str!("path_tracer.cu"),
            &[scene.address(), spheres.len() as u64, side as u64],
        ),
        // In higher precision a ray that grazes a sphere would take another path.
        expected: &|at| shade(&spheres, side, at % side, at / side),
    })
}
