//! The IR of small kernels after all passes, beside the files that hold it. `SNAPSHOTS=overwrite` renews those.

use super::Device;
use crate::ir::Target;
use crate::prelude::*;

#[kernel]
fn grid_stride(a: f32, x: &[f32], y: &mut [f32]) {
    for i in (ABSOLUTE_POS..x.len().min(y.len())).step_by(THREAD_COUNT) {
        y[i] += a * x[i];
    }
}

#[device]
fn root(x: f32) -> Option<f32> {
    if x >= 0.0 { Some(x.sqrt()) } else { None }
}

#[kernel]
fn options(x: &[f32], y: &mut [f32]) {
    let i = ABSOLUTE_POS.saturating_sub(1);
    if let Some(&value) = x.get(i)
        && let Some(root) = root(value)
    {
        y[ABSOLUTE_POS] = root;
    }
}

#[kernel]
fn stencil(x: &[f32], y: &mut [f32]) {
    let i = ABSOLUTE_POS;
    y[i] = x[i] + x[i + 1] + x[i + 2];
}

#[test]
fn small_kernels_come_out_as_recorded() -> crate::Result<()> {
    let device = Device::simulator();
    let x = device.zeros([8])?;
    let mut y = device.zeros([8])?;
    grid_stride::launch(&device, Grid::new(2, 2), 1.0, &x, &mut y)?;
    options::launch(&device, Grid::new(2, 2), &x, &mut y)?;
    stencil::launch(&device, Grid::new(2, 2), &x, &mut y)?;

    let kernels = device.context().kernels.all();
    assert_eq!(kernels.len(), 3);
    for specialised in kernels {
        let kernel = specialised.lower_for(Target::SHOWN)?;
        let path = format!("{}/src/host/snapshots/{}.txt", env!("CARGO_MANIFEST_DIR"), kernel.name);
        if std::env::var_os("SNAPSHOTS").is_some_and(|mode| mode == "overwrite") {
            std::fs::write(&path, kernel.to_string()).unwrap();
        }
        assert_eq!(kernel.to_string(), std::fs::read_to_string(&path).unwrap());
    }
    Ok(())
}
