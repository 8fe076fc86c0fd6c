//! A thread that tells queued launches when a fault has spoiled their inputs, since they might loop on those for ever.
//!
//! The program may be waiting for such a launch anywhere, inside the driver too, and with the context's lock. So this
//! thread takes only the log's lock, which nobody holds while a launch can keep them waiting, and never calls the driver.

use super::context::{Context, lock};
use super::log::Log;
use crate::error::{Error, Result};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(20);

/// It rests at least so many times as long as it has worked, since a program may leave a fault unheard for long.
const REST: u32 = 20;

/// The thread ends with the context.
pub(super) fn start(context: &Arc<Context>, log: Arc<Mutex<Log>>) -> Result<()> {
    let context = Arc::downgrade(context);
    let watch = move || {
        while let Some(alarm) = context.upgrade().map(|context| context.backend.alarm()) {
            let start = Instant::now();
            if alarm {
                stop_dependents(&lock(&log));
            }
            std::thread::sleep(INTERVAL.max(REST * start.elapsed()));
        }
    };
    match std::thread::Builder::new().name("warpwright-watchdog".into()).spawn(watch) {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::Launch(format!("cannot start the thread that watches for faults: {error}"))),
    }
}

fn stop_dependents(log: &Log) {
    log.spread(&mut |launch| {
        let signal = launch.slots.get(launch.index).signal;
        if launch.inherited.is_some() {
            signal.must_stop.store(1, SeqCst);
        }
        // It does not matter here which fault it was.
        launch.inherited.or((signal.has_faulted.load(SeqCst) != 0).then_some(0))
    });
}
