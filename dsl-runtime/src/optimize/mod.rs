//! The passes between lowering and the printer or the simulator.
//!
//! NVRTC optimises too. These passes do what it cannot, since it knows nothing of checks and lengths; and they shorten
//! the text, since its time follows the length. All but the first and the last few keep the single-assignment form.

mod algebra;
mod conditions;
mod dead;
mod declarations;
mod edit;
mod gather;
mod hoist;
mod influence;
mod joins;
mod lift;
mod loops;
mod narrow;
mod numbering;
mod premises;
mod ranges;
mod selects;
mod single_assignment;
mod tags;
mod tidy;
mod unroll;
mod variables;
mod vectors;
mod watch;
mod workarounds;

use crate::ir::{Kernel, Target, verify};

/// Each round of simplifying can let the next find more, but nearly all is found in these.
const MOST_ROUNDS: usize = 5;

pub(crate) fn optimize(kernel: &mut Kernel, may_have_premises: bool) {
    run(kernel, "single assignment", single_assignment::build);
    run(kernel, "joins", joins::flatten);
    simplify(kernel);

    run(kernel, "hoisting", hoist::hoist_limits);
    run(kernel, "bisections", loops::bound_bisections);
    let mut widths = remove_proved_checks(kernel);
    if may_have_premises && run(kernel, "premises", |kernel| premises::claim_checks(kernel, &widths)) {
        widths = remove_proved_checks(kernel);
    }
    run(kernel, "starts of loops", |kernel| narrow::clamp_starts(kernel, &widths));
    run(kernel, "vectors", vectors::merge_accesses);
    run(kernel, "lifting", lift::lift_checks);
    for _ in 0..MOST_ROUNDS {
        if !run(kernel, "unrolling", unroll::unroll_checked_loops) {
            break;
        }
        simplify(kernel);
    }

    let widths = run(kernel, "ranges", ranges::apply);
    edit::remove_assumptions(&mut kernel.body);
    run(kernel, "wrapping counters", |kernel| workarounds::hide_wrapping_counters(kernel, &widths));
    run(kernel, "narrowing", |kernel| narrow::to_32_bits(kernel, &widths));
    simplify(kernel);
    if run(kernel, "gathering", gather::gather_checks) {
        run(kernel, "value numbering", numbering::number_values);
    }

    run(kernel, "watches", watch::watch_loops);
    run(kernel, "workarounds", workarounds::hide_operations);
    run(kernel, "dead code", dead::remove);
    variables::assign_variables(kernel);
    tidy::restructure(&mut kernel.body);
    declarations::remove_unused(kernel);
}

fn remove_proved_checks(kernel: &mut Kernel) -> ranges::Widths {
    let widths = run(kernel, "ranges", ranges::apply);
    simplify(kernel);
    widths
}

fn simplify(kernel: &mut Kernel) {
    for _ in 0..MOST_ROUNDS {
        run(kernel, "value numbering", numbering::number_values);
        let mut has_changed = run(kernel, "joins", joins::flatten);
        run(kernel, "dead code", dead::remove);
        if run(kernel, "tags", tags::thread)
            || run(kernel, "selects", selects::replace_branches)
            || (run(kernel, "conditions", conditions::split) && run(kernel, "tags", tags::thread))
        {
            run(kernel, "joins", joins::flatten);
            has_changed = true;
        }
        if !has_changed {
            return;
        }
    }
    run(kernel, "value numbering", numbering::number_values);
    run(kernel, "joins", joins::flatten);
    run(kernel, "dead code", dead::remove);
}

/// Runs a pass. A debug build for the simulator, as every test has, verifies what it leaves.
fn run<T>(kernel: &mut Kernel, name: &str, pass: impl FnOnce(&mut Kernel) -> T) -> T {
    let result = pass(kernel);
    if cfg!(debug_assertions)
        && kernel.target == Target::Simulator
        && let Err(complaint) = verify(kernel)
    {
        panic!("the pass `{name}` has broken kernel `{}`: {complaint}\n{kernel}", kernel.name);
    }
    result
}
