//! Enough of a CUDA driver to be found. `MOCK_DRIVER` says what is wrong with it.

fn state() -> String {
    std::env::var("MOCK_DRIVER").unwrap()
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(_flags: u32) -> u32 {
    match state().as_str() {
        "no GPU" => 100,
        "broken" => 803,
        _ => 0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: &mut i32) -> u32 {
    *version = if state() == "old" { 11_080 } else { 13_000 };
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: &mut i32) -> u32 {
    *count = 1;
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(_error: u32, text: &mut *const std::ffi::c_char) -> u32 {
    *text = c"mock error".as_ptr();
    0
}
