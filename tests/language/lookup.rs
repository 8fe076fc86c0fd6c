//! The device runs the function that rustc chose for a name, or the launch says which `#[device]` is missing.
//! What `cargo check` refuses is under `tests/ui`.
#![allow(dead_code, clippy::should_implement_trait, reason = "hidden functions are what is tested")]

use crate::agreeing;
use crate::common::*;
use warpwright::DeviceFn;
use warpwright::prelude::*;

/// Asserts that the launch is refused at the line that ends in `// marker`, with a message that holds `part`.
#[track_caller]
fn refused<F: Fn(i64) -> i64, C: DeviceValue>(function: DeviceFn<F, C>, marker: &str, part: &str) {
    let place = format!("lookup.rs:{}:", line_of(include_str!("lookup.rs"), marker));
    assert_error(try_run(&[1], function), &[&place, part]);
}

#[device]
fn relu(x: i64) -> i64 {
    x.max(0)
}

mod hidden_by_a_host_function {
    use super::*;

    fn relu(x: i64) -> i64 {
        x.clamp(0, 6)
    }

    #[device]
    fn twice(x: i64) -> i64 {
        2 * x
    }

    #[device]
    fn with_inner_function(x: i64) -> i64 {
        fn twice(x: i64) -> i64 {
            x + x + 1
        }
        twice(x)
    }

    #[test]
    fn a_path_names_its_own_function() {
        refused(device_fn!(|x: i64| relu(x)), "glob", "host_function::relu` here, which lacks `#[device]`"); // glob
        refused(device_fn!(|x: i64| [x].map(self::relu)[0]), "value", "lacks `#[device]`"); // value
        agree(&[1], device_fn!(|x: i64| with_inner_function(x)));
    }
}

mod hidden_by_a_device_function {
    use super::*;

    #[device]
    fn relu(x: i64) -> i64 {
        x.clamp(0, 6)
    }

    agreeing! {
        fn a_device_function_may_hide_an_imported_one(x) {
            relu(x) * 10 + super::relu(x)
        }

        fn an_item_hides_a_local_outside_its_block(x) {
            let step = |x: i64| x + 1;
            let outside = step(x);
            {
                #[device]
                fn step(x: i64) -> i64 {
                    x + 100
                }
                outside + step(x).abs()
            }
        }
    }
}

#[device]
trait Activation {
    fn apply(&self, x: i64) -> i64 {
        x
    }
}

#[device]
fn activate(activation: impl Activation, x: i64) -> i64 {
    activation.apply(x) // generic default
}

#[device]
struct OnHost;

impl Activation for OnHost {
    fn apply(&self, x: i64) -> i64 {
        x.max(0)
    }
}

macro_rules! apply_relu {
    () => {
        fn apply(&self, x: i64) -> i64 {
            x.max(0)
        }
    };
}

#[device]
struct ByMacro;

#[device]
impl Activation for ByMacro {
    apply_relu!();
}

#[test]
fn a_default_is_not_run_in_place_of_a_method_that_was_not_seen() {
    refused(device_fn!(|x: i64| OnHost.apply(x)), "host impl", "lacks `#[device]`"); // host impl
    refused(device_fn!(|x: i64| Activation::apply(&OnHost, x)), "by path", "lacks `#[device]`"); // by path
    refused(device_fn!(|x: i64| activate(OnHost, x)), "generic default", "lacks `#[device]`");
    refused(device_fn!(|x: i64| ByMacro.apply(x)), "macro", "calls a macro"); // macro
}

#[device]
trait Measure {
    fn size(&self) -> i64;
}

#[device]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Point(i64, i64);

#[device]
impl Activation for Point {}

#[device]
impl Measure for Point {
    fn size(&self) -> i64 {
        1
    }
}

impl Point {
    fn size(&self) -> i64 {
        2
    }

    fn apply(&self, x: i64) -> i64 {
        -x
    }

    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.max(other.1))
    }

    fn default() -> Self {
        Self(4, 4)
    }
}

#[device]
struct Wrapper<T>(T);

#[device]
impl<T: Numeric> Measure for Wrapper<T> {
    fn size(&self) -> i64 {
        1
    }
}

impl Wrapper<i64> {
    fn size(&self) -> i64 {
        2
    }
}

/// Only rustc can see that the impl below is this type's.
#[device]
struct Aliased;

type Alias = Aliased;

#[device]
impl Measure for Aliased {
    fn size(&self) -> i64 {
        1
    }
}

impl Alias {
    fn size(&self) -> i64 {
        2
    }
}

#[device]
trait Logarithm {
    fn checked_ilog(self, base: i64) -> Option<u32>;
}

#[device]
impl Logarithm for i64 {
    fn checked_ilog(self, _: i64) -> Option<u32> {
        Some(99)
    }
}

#[test]
fn a_trait_s_method_is_not_run_in_place_of_an_inherent_one() {
    let own = "whose `impl` lacks `#[device]`";
    refused(device_fn!(|x: i64| Point(x, 0).size()), "required", own); // required
    refused(device_fn!(|x: i64| Point(x, 0).apply(x)), "provided", own); // provided
    refused(device_fn!(|x: i64| Point(x, 9).max(Point(2, 0)).1), "std's", own); // std's
    refused(device_fn!(|x: i64| Wrapper(x).size()), "generic", own); // generic
    refused(device_fn!(|x: i64| Aliased.size() + x), "alias", own); // alias
    refused(device_fn!(|x: i64| x.checked_ilog(2).is_some() as i64), "primitive", own); // primitive
    refused(device_fn!(|x: i64| Point::default().0 + x), "function", "lacks `#[device]`"); // function
    refused(device_fn!(|x: i64| Point::size(&Point(x, 0))), "path", "lacks `#[device]`"); // path
}

#[device]
fn measure(value: &impl Measure) -> i64 {
    value.size()
}

mod another_point {
    use super::Measure;
    use warpwright::prelude::*;

    #[device]
    pub struct Point;

    #[device]
    impl Measure for Point {
        fn size(&self) -> i64 {
            3
        }
    }
}

#[device]
enum Mode {
    Nearest,
    Fast,
}

#[allow(non_camel_case_types)]
mod narrow_in_name_only {
    pub type u32 = u64;
}

agreeing! {
    fn a_bound_or_a_path_reaches_the_trait_s_method(x) {
        let point = Point(x, 0);
        measure(&point) + Measure::size(&point) * 10 + Ord::max(point, Point(2, 5)).1 * 100 + activate(point, x) * 1000
    }

    fn a_type_of_the_same_name_has_its_own_methods(_) {
        another_point::Point.size()
    }

    fn a_cast_takes_the_type_that_its_name_means(x) {
        use narrow_in_name_only::u32;
        (x as u32) as i64
    }
}

#[test]
fn a_renamed_variant_is_refused() {
    use Mode::Nearest as Fast;
    refused(device_fn!(|x: i64| matches!(Mode::Nearest, Fast) as i64 + x), "pattern", "rename"); // pattern
    refused(device_fn!(|x: i64| Fast as i64 + x), "constructor", "rename"); // constructor
}
