//! The attributes of ONNX operators.

use crate::{DType, Reduction};
use warpwright::{Error, Result};

/// The attributes of an ONNX node, by their names there. One that is `None` has the operator's default. Setting one that
/// the operator does not take is an error.
///
/// What newer operator sets pass as a small tensor (`axes`, `k`, the `axis` of `CumSum`) may be given here or as an input.
/// An input has to be read back, which waits for the device.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "ONNX documents these")]
pub struct Attributes {
    pub axis: Option<isize>,
    pub axes: Option<Vec<isize>>,
    pub keepdims: Option<bool>,
    pub noop_with_empty_axes: bool,
    pub select_last_index: bool,
    pub exclusive: bool,
    pub reverse: bool,
    pub k: Option<usize>,
    pub largest: Option<bool>,
    pub alpha: Option<f64>,
    pub beta: Option<f64>,
    pub epsilon: Option<f64>,
    pub fmod: bool,
    /// Whether `Gelu`'s `approximate` is `"tanh"`.
    pub approximate: bool,
    /// Whether `BitShift`'s `direction` is `"RIGHT"`.
    pub shifts_right: bool,
    pub reduction: Option<Reduction>,
    pub perm: Option<Vec<isize>>,
    pub to: Option<DType>,
    /// The names of attributes that have no field here, such as `batch_dims`, and that the node sets to other than their
    /// defaults. Each is an error.
    pub others: Vec<String>,
}

/// The fields of [`Attributes`] that an operator honours.
fn honoured(operator: &str) -> &'static [&'static str] {
    match operator {
        "Celu" | "Elu" | "LeakyRelu" | "Selu" => &["alpha"],
        "HardSigmoid" => &["alpha", "beta"],
        "Gelu" => &["approximate"],
        "Mod" => &["fmod"],
        "BitShift" => &["shifts_right"],
        "ArgMax" | "ArgMin" => &["axis", "keepdims", "select_last_index"],
        "CumSum" => &["axis", "exclusive", "reverse"],
        "TopK" => &["axis", "k", "largest"],
        "Concat" | "Gather" | "GatherElements" | "LogSoftmax" | "Softmax" => &["axis"],
        "LayerNormalization" | "RMSNormalization" => &["axis", "epsilon"],
        "ScatterElements" => &["axis", "reduction"],
        "ScatterND" => &["reduction"],
        "Cast" => &["to"],
        "Transpose" => &["perm"],
        _ if operator.starts_with("Reduce") => &["axes", "keepdims", "noop_with_empty_axes"],
        _ => &[],
    }
}

/// Each field's name, and whether it is set. The pattern has no `..`, so a new field does not compile until it is listed.
macro_rules! set_fields {
    ($attributes:expr, options: $($option:ident)*, flags: $($flag:ident)*) => {{
        let Attributes { $($option,)* $($flag,)* others: _ } = $attributes;
        [$((stringify!($option), $option.is_some()),)* $((stringify!($flag), *$flag),)*]
    }};
}

impl Attributes {
    /// Refuses an attribute that `operator` would ignore.
    pub(crate) fn check(&self, operator: &str) -> Result<()> {
        let fields = set_fields!(
            self,
            options: axis axes keepdims k largest alpha beta epsilon reduction perm to,
            flags: noop_with_empty_axes select_last_index exclusive reverse fmod approximate shifts_right
        );
        let ignored = fields.into_iter().find(|(name, is_set)| *is_set && !honoured(operator).contains(name));
        match ignored.map(|(name, _)| name).or(self.others.first().map(String::as_str)) {
            None => Ok(()),
            Some(name) => {
                Err(Error::Type(format!("the ONNX operator `{operator}` takes no attribute `{name}` here")))
            }
        }
    }
}
