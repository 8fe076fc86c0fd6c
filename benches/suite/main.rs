//! Checks and times the cases in a file: `suite [--check | --time] [CASES [NAME...]]`. `docs/performance.md` has the format and the method.
//!
//! Each line of output is the case's name, `warpwright`, microseconds per call, and the first call's milliseconds.

mod case;
mod data;
mod fold;
mod measure;
mod operations;
mod timing;

use case::Case;
use measure::Task;
use std::process::ExitCode;
use warpwright::Device;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<ExitCode> {
    let (flags, args): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).filter(|arg| arg != "--bench").partition(|arg| arg.starts_with("--"));
    let task = match &Vec::from_iter(flags.iter().map(String::as_str))[..] {
        [] => Task::Both,
        ["--check"] => Task::Check,
        ["--time"] => Task::Time,
        _ => return Err(format!("the one option is --check or --time, not {}", flags.join(" ")).into()),
    };
    let cases = Case::choose(args)?;

    let (device, mut status) = (Device::any()?, ExitCode::SUCCESS);
    eprintln!("running on {device}");
    for case in &cases {
        match operations::run(&device, case, task) {
            Ok(Some(_)) if task == Task::Check => {}
            Ok(Some(timing)) => {
                println!("{}\twarpwright\t{:.1}\t{:.1}", case.name, timing.micros, timing.first_millis)
            }
            Ok(None) => eprintln!("{} skipped: there is no `{}` of {}", case.name, case.op, case.dtype),
            Err(error) => {
                eprintln!("{} failed: {error}", case.name);
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
