use std::time::Instant;
use warpwright::{Device, Result};

/// A call that takes longer is timed only once.
const SLOW_MICROS: f64 = 100_000.0;

/// The median of five runs of calls back to back, each run lasting about 20 ms and ending in one sync.
pub fn median_micros(device: &Device, call: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
    let mut timed = |calls: usize| -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.sync()?;
        Ok(start.elapsed().as_secs_f64() * 1e6 / calls as f64)
    };
    // The first call may have had to compile.
    if timed(1)? > SLOW_MICROS
        && let once @ SLOW_MICROS.. = timed(1)?
    {
        return Ok(once);
    }
    let calls = ((20_000.0 / timed(5)?) as usize).clamp(1, 2000);
    let mut runs = (0..5).map(|_| timed(calls)).collect::<Result<Vec<_>>>()?;
    runs.sort_by(f64::total_cmp);
    Ok(runs[2])
}
