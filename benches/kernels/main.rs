//! Times ordinary kernels against the same in CUDA C: `kernels [--dump DIR] [NAME...]`.
//!
//! The kernels are written as a user would write them, so never tune one around the compiler.
//! The simulator runs them at tiny sizes, checks them against the host, and times nothing.
//! `--dump` writes the CUDA C of our checked kernels to a folder, and runs nothing.

mod cases;
mod cuda;
mod harness;
mod random;
mod report;
mod vector;

use cases::GROUPS;
use harness::{Bench, Outcome};
use std::path::PathBuf;
use std::process::ExitCode;
use warpwright::Device;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Options {
    dump: Option<PathBuf>,
    /// The kernels to run; all of them if it is empty.
    names: Vec<String>,
}

impl Options {
    fn parse() -> Result<Self> {
        let known = Vec::from_iter(GROUPS.iter().flat_map(|group| group.cases).map(|(name, _)| *name));
        let mut options = Self { dump: None, names: Vec::new() };
        let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--dump" => options.dump = Some(args.next().ok_or("--dump needs a folder")?.into()),
                name if known.contains(&name) => options.names.push(arg),
                _ => return Err(format!("`{arg}` is neither --dump nor one of {}", known.join(", ")).into()),
            }
        }
        Ok(options)
    }

    fn includes(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|chosen| chosen == name)
    }
}

fn main() -> ExitCode {
    match Options::parse().and_then(|options| run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let device = if options.dump.is_some() { Device::simulator() } else { Device::any()? };
    println!("running on {device}");
    let bench = Bench { device, dump: options.dump.clone() };
    let mut failed = Vec::new();
    for group in GROUPS {
        let mut rows = Vec::new();
        for &(name, run) in group.cases.iter().filter(|(name, _)| options.includes(name)) {
            match run(&bench) {
                Ok(Outcome::Timed(timing)) => rows.push((name, timing)),
                Ok(Outcome::Simulated) => println!("{name} agrees with the host; its CUDA C was skipped"),
                Ok(Outcome::Dumped(path)) => println!("wrote {}", path.display()),
                Err(error) => {
                    eprintln!("{name} failed: {error}");
                    failed.push(name);
                }
            }
        }
        report::print_table(group.title, &rows);
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("these failed: {}", failed.join(", ")).into()) }
}
