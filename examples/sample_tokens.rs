//! Samples a token for each row of logits, in one captured graph: top-k, softmax, a running sum and a search.
//!
//! `benches/peers/examples.py` times the same steps in PyTorch.

use warpwright::prelude::*;

const K: usize = 50;

/// `draws` has one uniform number in 0..1 for each row. The softmax of the best `K` is their share among themselves.
fn sample(
    logits: &DeviceTensor<bf16>,
    temperature: f32,
    draws: &DeviceTensor<f32>,
) -> warpwright::Result<DeviceTensor<i64>> {
    let (best, tokens) = prims::top_k(logits, K, -1)?;
    let shares = prims::softmax(best.cast::<f32>().div(temperature), -1)?;
    let places = prims::upper_bound(&prims::scan(&shares, op::Sum, -1)?, draws)?;
    // Rounding may leave the last sum just below a draw.
    prims::gather(&tokens, -1, places.minimum(K as i64 - 1))
}

fn main() -> warpwright::Result<()> {
    let device = Device::any()?;
    println!("running on {device}");
    let (rows, vocabulary, repeats) = if device.is_simulator() { (2, 2000, 1) } else { (32, 128_256, 200) };
    let mut rng = fastrand::Rng::with_seed(1);
    let scores = Vec::from_iter((0..rows * vocabulary).map(|_| bf16::from_f32(-(1.0 - rng.f32()).ln())));
    let uniform = Vec::from_iter((0..rows).map(|_| rng.f32()));
    let (logits, mut draws) = (device.upload(&scores, [rows, vocabulary])?, device.zeros([rows, 1])?);

    let (graph, tokens) = device.capture(|| sample(&logits, 0.8, &draws))?;
    draws.copy_from_slice(&uniform)?;
    graph.replay()?;
    let elapsed = device.time(|| (0..repeats).try_for_each(|_| graph.replay()))?;
    println!("{rows} tokens of {vocabulary} in {:.1?}", elapsed / repeats);

    for ((scores, draw), token) in scores.chunks(vocabulary).zip(uniform).zip(tokens.to_vec()?) {
        let mut ranked = Vec::from_iter(0..vocabulary);
        ranked.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let weight = |token: &usize| (scores[*token].to_f64() / 0.8).exp();
        let mut left = f64::from(draw) * ranked[..K].iter().map(weight).sum::<f64>();
        let is_drawn = |token: &&usize| {
            left -= weight(token);
            left < 0.0
        };
        assert_eq!(ranked.iter().find(is_drawn), Some(&(token as usize)));
    }
    Ok(())
}
