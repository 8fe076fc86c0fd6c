//! Compares generated functions on the host and on the device.
//!
//! `FUZZ_ONLY` runs one seed of the batch. That finds a case which hangs the compiler or aborts the process.

mod indices;
mod values;

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use warpwright::Device;

/// A generated function.
trait Comparison: Sync {
    /// The line is where the function starts in its file.
    fn seed_and_line(&self) -> (u64, u32);

    /// The first difference between the host and the device.
    fn difference(&self, device: &Device) -> Option<String>;
}

thread_local! {
    /// The line of this thread's last panic, if that was in generated code.
    static PANIC_LINE: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Generated functions are meant to panic at times, on the workers, which have no names.
fn hush_expected_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let at = panic.location();
        PANIC_LINE.set(at.filter(|at| at.file().starts_with(env!("OUT_DIR"))).map(|at| at.line()));
        if at.is_some_and(|at| at.file().contains("dsl-runtime")) || std::thread::current().name().is_some() {
            usual(panic);
        }
    }));
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref().copied())
        .unwrap_or("no message")
}

/// The first difference, and where the case is. A panic of the compiler is a difference too.
fn report(source: &str, case: &impl Comparison, device: &mut Device) -> Option<String> {
    let difference = catch_unwind(AssertUnwindSafe(|| case.difference(device))).unwrap_or_else(|panic| {
        // The panic may have poisoned the device's locks.
        *device = Device::any().unwrap();
        Some(format!("the launch panics: {}", message_of(&*panic)))
    })?;
    let (seed, line) = case.seed_and_line();
    Some(format!("{source}:{line}: seed {seed}: {difference}"))
}

fn chosen<C: Comparison>(cases: &[C]) -> Vec<&C> {
    let Ok(only) = std::env::var("FUZZ_ONLY") else { return cases.iter().collect() };
    let is_in_batch = env!("BATCH_SEEDS").split(',').any(|seed| seed == only);
    assert!(is_in_batch, "`FUZZ_ONLY` is {only}, which is not a seed of this batch");
    cases.iter().filter(|case| case.seed_and_line().0.to_string() == only).collect()
}

/// Runs the cases of the file `source` on every core, and fails if any differs.
fn compare_all(source: &str, cases: &[impl Comparison]) {
    static HOOK: Once = Once::new();
    HOOK.call_once(hush_expected_panics);
    let cases = chosen(cases);
    let next = AtomicUsize::new(0);
    let work = || {
        let mut device = Device::any().unwrap();
        let own = std::iter::from_fn(|| cases.get(next.fetch_add(1, Ordering::Relaxed)));
        Vec::from_iter(own.filter_map(|case| report(source, *case, &mut device)))
    };
    let differences: Vec<String> = std::thread::scope(|scope| {
        let workers = Vec::from_iter(
            (0..std::thread::available_parallelism().unwrap().get()).map(|_| scope.spawn(work)),
        );
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(
        differences.is_empty(),
        "{} of {} functions differ:\n{}",
        differences.len(),
        cases.len(),
        differences.join("\n")
    );
    println!("{} functions agree on {}", cases.len(), Device::any().unwrap());
}
