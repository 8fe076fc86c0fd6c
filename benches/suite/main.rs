//! Checks and times the cases in a file: `suite [CASES [NAME...]]`. `docs/performance.md` has the format and the method.
//!
//! Each line of output is the case's name, `warpwright`, microseconds per call, and the first call's milliseconds.

mod case;
mod data;
mod fold;
mod measure;
mod operations;
mod timing;

use case::Case;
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
    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let (path, names) = (args.next().unwrap_or("benches/cases.txt".into()), Vec::from_iter(args));
    let text = std::fs::read_to_string(&path).map_err(|error| format!("cannot read {path}: {error}"))?;
    let mut cases = Case::parse_all(&text).map_err(|error| format!("{path}:{error}"))?;
    if cases.is_empty() {
        return Err(format!("{path} has no cases").into());
    }
    if let Some(unknown) = names.iter().find(|name| cases.iter().all(|case| case.name != **name)) {
        return Err(format!("{path} has no case `{unknown}`").into());
    }
    cases.retain(|case| names.is_empty() || names.contains(&case.name));

    let (device, mut status) = (Device::any()?, ExitCode::SUCCESS);
    eprintln!("running on {device}");
    for case in &cases {
        match operations::run(&device, case) {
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
