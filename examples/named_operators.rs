//! Runs a chain of ONNX operators on each tensor of a safetensors file, whatever its element type.
//!
//! `named_operators [FILE [OPERATOR...]]`. Each operator takes one input, and works along the last axis.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use warpwright::Device;
use warpwright::dynamic::{AnyTensor, Attributes, DType, onnx};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The attributes that make `operator` work along the last axis, if it works along any.
fn along_last_axis(operator: &str) -> Attributes {
    let defaults = Attributes::default();
    match operator {
        "ArgMax" | "ArgMin" => Attributes { axis: Some(-1), keepdims: Some(false), ..defaults },
        "Concat" | "CumSum" => Attributes { axis: Some(-1), ..defaults },
        "TopK" => Attributes { k: Some(1), ..defaults },
        _ if operator.starts_with("Reduce") => {
            Attributes { axes: Some(vec![-1]), keepdims: Some(false), ..defaults }
        }
        _ => defaults,
    }
}

fn element_type(stored: Dtype) -> Result<DType> {
    Ok(match stored {
        Dtype::BOOL => DType::Bool,
        Dtype::I8 => DType::I8,
        Dtype::I16 => DType::I16,
        Dtype::I32 => DType::I32,
        Dtype::I64 => DType::I64,
        Dtype::U8 => DType::U8,
        Dtype::U16 => DType::U16,
        Dtype::U32 => DType::U32,
        Dtype::U64 => DType::U64,
        Dtype::F16 => DType::F16,
        Dtype::BF16 => DType::BF16,
        Dtype::F32 => DType::F32,
        Dtype::F64 => DType::F64,
        Dtype::F8_E4M3 => DType::F8E4M3,
        Dtype::F8_E5M2 => DType::F8E5M2,
        other => return Err(format!("there are no tensors of {other}").into()),
    })
}

/// A file to run on if none is named.
fn sample() -> Result<Vec<u8>> {
    let (counts, scores) = ([3u8, 0, 250, 7, 7, 1], [-1.5f32, 2.0, 0.25].map(f32::to_le_bytes));
    let tensors = [
        ("counts", TensorView::new(Dtype::U8, vec![2, 3], &counts)?),
        ("scores", TensorView::new(Dtype::F32, vec![3], scores.as_flattened())?),
    ];
    Ok(safetensors::serialize(tensors, None)?)
}

fn run() -> Result<()> {
    let (device, mut args) = (Device::any()?, std::env::args().skip(1));
    println!("running on {device}");
    let bytes = args.next().map_or_else(sample, |path| {
        Ok(std::fs::read(&path).map_err(|error| format!("cannot read {path}: {error}"))?)
    })?;
    let mut chain = Vec::from_iter(args);
    if chain.is_empty() {
        chain.extend(["Relu", "Sqrt", "CumSum", "ReduceMax"].map(String::from));
    }

    let mut tensors = SafeTensors::deserialize(&bytes)
        .map_err(|error| format!("this is no safetensors file: {error}"))?
        .tensors();
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    for (name, stored) in tensors {
        let mut x =
            AnyTensor::from_bytes(&device, stored.data(), stored.shape(), element_type(stored.dtype())?)?;
        print!("{name}: {:?} {:?}", x.dtype(), x.shape());
        for operator in &chain {
            x = onnx(operator, &[&x], &along_last_axis(operator))?.remove(0);
            print!(" -> {operator}: {:?} {:?}", x.dtype(), x.shape());
        }
        println!("\n{}", x.cast(DType::F64)?.typed::<f64>()?);
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    run().inspect_err(|error| eprintln!("\nerror: {error}")).map_or(1, |()| 0).into()
}
