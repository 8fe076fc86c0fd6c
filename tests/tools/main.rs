//! The examples and the suite as programs, and what happens on a machine that lacks something.

#[path = "../common/mod.rs"]
mod common;

use std::path::{Path, PathBuf};
use std::process::Command;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// Builds a target such as `--example quickstart`, and gives its path.
fn build(kind: &str, name: &str) -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--message-format=json", kind, name])
        .args(cfg!(feature = "dynamic").then_some("--features=dynamic"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = String::from_utf8(output.stdout).unwrap();
    let path = messages.rsplit("\"executable\":\"").next().and_then(|rest| rest.split('"').next());
    path.unwrap().into()
}

/// Whether the command succeeded, and all that it printed.
fn run(command: &mut Command) -> (bool, String) {
    let output = command.current_dir(SCRATCH).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

#[test]
fn every_example_runs_and_names_its_device() {
    let device = warpwright::Device::any().unwrap().to_string();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").read_dir().unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        if name == "named_operators" && !cfg!(feature = "dynamic") {
            println!("skipped {name}, which needs the feature `dynamic`");
            continue;
        }
        let (succeeded, printed) = run(&mut Command::new(build("--example", &name)));
        assert!(succeeded && printed.contains(&device), "{name}: {printed}");
    }
}

#[test]
fn the_suite_checks_and_times_a_file_of_cases() {
    let (suite, path) = (build("--bench", "suite"), Path::new(SCRATCH).join("cases.txt"));
    let run_on = |text: &str| {
        std::fs::write(&path, text).unwrap();
        run(Command::new(&suite).arg(&path))
    };
    let (succeeded, printed) = run_on(
        "\u{feff}# a comment\r\nsum sum f16 6x50 p:1,0 0 # another\r\n\r\npick gather u8 4x9 - 1:4x3\r\n",
    );
    let rows = Vec::from_iter(
        printed.lines().map(|line| Vec::from_iter(line.split('\t'))).filter(|row| row.len() == 4),
    );
    assert!(succeeded, "{printed}");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| (row[0], row[1]))),
        [("sum", "warpwright"), ("pick", "warpwright")]
    );
    assert!(rows.iter().all(|row| row[2].parse::<f64>().is_ok() && row[3].parse::<f64>().is_ok()));

    for newline in ["\n", "\r\n", "\r"] {
        let (succeeded, printed) = run_on(&format!("{newline}bad sum f32 6,50 - 0{newline}"));
        assert!(!succeeded && printed.contains("cases.txt:2: `6,50`"), "{printed}");
    }
    let (succeeded, printed) = run_on("");
    assert!(!succeeded && printed.contains("has no cases"), "{printed}");
}

#[test]
fn the_benchmark_of_users_kernels_agrees_with_the_host_and_dumps_its_cuda_c() {
    let kernels = build("--bench", "kernels");
    let run_with =
        |args: &[&str]| run(Command::new(&kernels).env("WARPWRIGHT_DEVICE", "simulator").args(args));

    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/kernels/cases").read_dir().unwrap();
    let (succeeded, printed) = run_with(&[]);
    assert!(succeeded, "{printed}");
    for twin in cases.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let Some(name) = twin.strip_suffix(".cu") else { continue };
        assert!(
            printed.contains(&format!("{name} agrees with the host; its CUDA C was skipped")),
            "{printed}"
        );
    }

    let folder = tempfile::tempdir().unwrap();
    let (succeeded, printed) = run_with(&["--dump", folder.path().to_str().unwrap(), "jacobi"]);
    assert!(succeeded, "{printed}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert!(std::fs::read_to_string(folder.path().join("jacobi.cu")).unwrap().contains("jacobi_kernel"));

    let (succeeded, printed) = run_with(&["jacoby"]);
    assert!(!succeeded && printed.contains("`jacoby`") && printed.contains("jacobi"), "{printed}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_driver_gpu_or_nvrtc_is_an_error_that_says_what_to_install() {
    let (quickstart, folder) = (build("--example", "quickstart"), Path::new(SCRATCH).join("mock-driver"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/mock_driver.rs");
    std::fs::create_dir_all(&folder).unwrap();
    assert!(
        run(Command::new("rustc")
            .args(["--edition=2024", "--crate-type=cdylib", "-o"])
            .arg(folder.join("libcuda.so"))
            .arg(source))
        .0
    );

    let start = |device: &str, driver: Option<&str>| {
        let mut command = Command::new(&quickstart);
        command
            .env("WARPWRIGHT_DEVICE", device)
            .env_remove("WARPWRIGHT_CHECK_SM")
            .env_remove("LD_LIBRARY_PATH");
        if let Some(state) = driver {
            command.env("LD_LIBRARY_PATH", &folder).env("MOCK_DRIVER", state);
        }
        let (succeeded, printed) = run(&mut command);
        // A panic that is caught would still end a program built with `panic = "abort"`.
        assert!(!printed.contains("panicked"), "{printed}");
        (succeeded, printed)
    };
    let refuses = |device, driver, advice: &str| {
        let (succeeded, printed) = start(device, driver);
        assert!(!succeeded && printed.contains(advice), "{printed}");
    };
    refuses("cuda", Some("no GPU"), "finds no GPU; install one");
    assert!(start("", Some("no GPU")).1.contains("on simulator"));
    refuses("", Some("old"), "supports only CUDA 11.8; install version 525");
    refuses("", Some("broken"), "does not start; reinstall it");
    refuses("gpu", None, "must be `cuda` or `simulator`");

    let installed = |library: &str| run(Command::new("/sbin/ldconfig").arg("-p")).1.contains(library);
    for (library, driver, advice) in [
        ("libcuda.so", None, "driver was not found; install it"),
        ("libnvrtc.so", Some("fine"), "pip install nvidia-cuda-nvrtc"),
    ] {
        if installed(library) {
            common::skip(&format!("the case without {library}"), "it is installed");
        } else {
            refuses("cuda", driver, advice);
        }
    }
}
