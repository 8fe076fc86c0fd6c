//! The assignment step of k-means: labels each point with its nearest centroid, in any number of dimensions.

use super::prelude::*;

#[device]
fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| (a - b) * (a - b)).sum()
}

/// `points` and `centroids` are rows of `dimensions` coordinates. The first of equally near centroids wins.
#[kernel]
fn k_means(points: &[f32], centroids: &[f32], dimensions: usize, labels: &mut [u32]) {
    let Some(label) = labels.get_mut(ABSOLUTE_POS) else { return };
    let point = &points[ABSOLUTE_POS * dimensions..][..dimensions];
    let mut nearest = 0;
    let mut least = f32::MAX;
    for (cluster, centroid) in centroids.chunks_exact(dimensions).enumerate() {
        let distance = squared_distance(point, centroid);
        if distance < least {
            nearest = cluster;
            least = distance;
        }
    }
    *label = nearest as u32;
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [len, clusters, dimensions] = bench.size([1_000_000, 40, 10], [300, 7, 5]);
    let mut rng = random::seeded();
    let points = random::values(&mut rng, len * dimensions, random::signed);
    let centroids = random::values(&mut rng, clusters * dimensions, random::signed);
    let device_points = bench.upload(&points)?;
    let device_centroids = bench.upload(&centroids)?;
    bench.run(Problem {
        shape: Shape::covering(len, 256),
        output_len: len,
        ours: ours!(k_means(&device_points, &device_centroids, dimensions)),
        cuda: Cuda::new(
            include_str!("k_means.cu"),
            &[
                device_points.address(),
                device_centroids.address(),
                len as u64,
                clusters as u64,
                dimensions as u64,
            ],
        ),
        expected: &|at| {
            let distance = |cluster: usize| {
                let offset = |axis| {
                    f64::from(points[at * dimensions + axis])
                        - f64::from(centroids[cluster * dimensions + axis])
                };
                (0..dimensions).map(|axis| offset(axis).powi(2)).sum::<f64>()
            };
            (0..clusters).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap() as u32
        },
    })
}
