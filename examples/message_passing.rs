//! One step of a graph network: each edge gathers its source's features and weighs them, and each node sums what
//! reaches it. A few nodes have most of the edges, and the sums have the same bits in every run.
//!
//! `benches/peers/examples.py` times the same step in PyTorch.

use warpwright::prelude::*;

struct Edges {
    sources: DeviceTensor<i32>,
    targets: DeviceTensor<i32>,
    weights: DeviceTensor<f32>,
}

/// The messages are lazy, so they are never stored.
fn step(features: &DeviceTensor<f32>, edges: &Edges) -> warpwright::Result<DeviceTensor<f32>> {
    let messages = prims::indexed(features, 0, &edges.sources)?.mul(&edges.weights).relu();
    prims::index_add(features, 0, &edges.targets, messages)
}

fn main() -> warpwright::Result<()> {
    let device = Device::any()?;
    println!("running on {device}");
    let (nodes, count, width, repeats) =
        if device.is_simulator() { (50, 600, 8, 1) } else { (100_000, 2_000_000, 128, 20) };
    let mut rng = fastrand::Rng::with_seed(1);
    let own = Vec::from_iter((0..nodes * width).map(|_| rng.f32() - 0.5));
    let sources = Vec::from_iter((0..count).map(|_| rng.i32(0..nodes as i32)));
    let targets = Vec::from_iter((0..count).map(|_| (rng.f64().powi(8) * nodes as f64) as i32));
    let weights = Vec::from_iter((0..count).map(|_| rng.f32()));
    let features = device.upload(&own, [nodes, width])?;
    let edges = Edges {
        sources: device.upload(&sources, [count])?,
        targets: device.upload(&targets, [count])?,
        weights: device.upload(&weights, [count, 1])?,
    };

    let found = step(&features, &edges)?.to_vec()?;
    let elapsed = device.time(|| (0..repeats).try_for_each(|_| step(&features, &edges).map(drop)))?;
    let busiest = targets.iter().filter(|&&target| target == 0).count();
    println!("{count} edges, {busiest} of them into one node, in {:.1?}", elapsed / repeats);

    let mut expected = Vec::from_iter(own.iter().copied().map(f64::from));
    for ((source, target), weight) in sources.into_iter().zip(targets).zip(weights) {
        for (sum, feature) in
            expected[target as usize * width..].iter_mut().zip(&own[source as usize * width..][..width])
        {
            *sum += f64::from(feature * weight).max(0.0);
        }
    }
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(&found, expected)| (f64::from(found) - expected).abs() < 1e-5 * expected.abs().max(1.0))
    );
    Ok(())
}
