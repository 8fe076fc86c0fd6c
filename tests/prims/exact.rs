//! Numbers for references: `f64`, which is precise enough to judge narrower floats, or 256 bits, to judge `f64`.

use astro_float::{BigFloat, Consts, RoundingMode::ToEven};
use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

const BITS: usize = 256;

thread_local!(static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().unwrap()));

#[derive(Clone, Debug)]
pub enum Exact {
    Double(f64),
    Big(BigFloat),
}

use Exact::{Big, Double};

/// std's overflows for the largest inputs, and libm's gives numbers for some negative ones.
fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

macro_rules! functions {
    ($($name:ident = $double:path;)*) => {$(
        pub fn $name(&self) -> Self {
            match self {
                Double(x) => Double($double(*x)),
                Big(x) => Big(CONSTANTS.with_borrow_mut(|constants| x.$name(BITS, ToEven, constants))),
            }
        }
    )*};
}

impl Exact {
    pub fn big(value: f64) -> Self {
        // The crate misreads subnormal numbers.
        if value.is_subnormal() {
            Self::big(value / f64::EPSILON) * f64::EPSILON
        } else {
            Big(BigFloat::from_f64(value, BITS))
        }
    }

    /// `value`, in this number's precision.
    pub fn like(&self, value: f64) -> Self {
        if let Big(_) = self { Self::big(value) } else { Double(value) }
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Double(x) => *x,
            Big(x) => x.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    pub fn is_negative(&self) -> bool {
        match self {
            Double(x) => *x < 0.0,
            Big(x) => x.is_negative(),
        }
    }

    functions! {
        exp = libm::exp; ln = libm::log; sin = libm::sin; cos = libm::cos; tan = libm::tan; asin = libm::asin; acos = libm::acos;
        atan = libm::atan; sinh = libm::sinh; cosh = libm::cosh; tanh = libm::tanh; asinh = libm::asinh; acosh = acosh;
        atanh = libm::atanh;
    }

    /// `double` of an `f64`, and else `big`, which may lose some of its many digits.
    pub fn either(&self, double: fn(f64) -> f64, big: impl FnOnce(&BigFloat) -> Self) -> Self {
        match self {
            Double(x) => Double(double(*x)),
            Big(x) => big(x),
        }
    }

    pub fn sqrt(&self) -> Self {
        self.either(f64::sqrt, |x| Big(x.sqrt(BITS, ToEven)))
    }

    pub fn cbrt(&self) -> Self {
        self.either(libm::cbrt, |x| Big(x.cbrt(BITS, ToEven)))
    }

    pub fn pi(&self) -> Self {
        self.like(1.0).atan() * 4.0
    }

    pub fn expm1(&self) -> Self {
        self.either(libm::expm1, |_| self.exp() - 1.0)
    }

    pub fn log1p(&self) -> Self {
        self.either(libm::log1p, |_| {
            if self.to_f64().abs() < 1e-30 { self.clone() } else { (self.clone() + 1.0).ln() }
        })
    }

    pub fn erfc(&self) -> Self {
        self.either(libm::erfc, |_| {
            let (x, bell) = (self.clone(), (self.clone() * self.clone() * -1.0).exp() / self.pi().sqrt());
            match self.to_f64() {
                ..-3.0 => (x * -1.0).erfc() * -1.0 + 2.0,
                3.0.. => {
                    bell / (1..150)
                        .rev()
                        .fold(x.clone(), |tail, n| x.clone() + x.like(f64::from(n) / 2.0) / tail)
                }
                _ => {
                    let series = (1..90).rev().fold(x.like(1.0), |tail, n| {
                        tail * x.clone() * x.clone() / (f64::from(n) + 0.5) + 1.0
                    });
                    bell * x * series * -2.0 + 1.0
                }
            }
        })
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Exact {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                match (self, other) {
                    (Double(a), Double(b)) => Double($trait::$method(a, b)),
                    (Big(a), Big(b)) => Big(BigFloat::$method(&a, &b, BITS, ToEven)),
                    _ => unreachable!("a formula has one precision"),
                }
            }
        }

        impl $trait<f64> for Exact {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                let other = self.like(other);
                $trait::$method(self, other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
