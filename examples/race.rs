//! A missing barrier. A GPU may well get the right answer anyway; the simulator always finds it.

use warpwright::prelude::*;

#[kernel]
fn reverse(values: &mut [u32], #[comptime] with_barrier: bool) {
    let tile = shared::<[u32; 64]>();
    tile[THREAD_POS] = 0;
    sync_block();
    tile[THREAD_POS] = values[THREAD_POS];
    if with_barrier {
        sync_block();
    }
    values[THREAD_POS] = tile[BLOCK_DIM - 1 - THREAD_POS];
}

fn run(device: &Device, with_barrier: bool) -> warpwright::Result<bool> {
    let mut values = device.upload(&Vec::from_iter(0..64), [64])?;
    reverse::launch(device, Grid::new(1, 64), &mut values, with_barrier)?;
    Ok(values.to_vec()?.into_iter().eq((0..64).rev()))
}

fn main() -> warpwright::Result<()> {
    let race = run(&Device::simulator(), false).expect_err("the simulator reports the race");
    println!("without the barrier: {race}");

    let device = Device::any()?;
    if !device.is_simulator() {
        println!(
            "without the barrier, {device} says nothing, and the result is {}",
            if run(&device, false)? { "right by luck" } else { "wrong" }
        );
    }
    assert!(run(&device, true)?);
    println!("with the barrier, the result is right on {device}");
    Ok(())
}
