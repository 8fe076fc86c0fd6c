//! A gather kernel for any element type, index type, rank and view, and the CUDA C that it becomes.

use warpwright::prelude::*;

/// `strides` are the input's, with zero for `axis`.
#[kernel]
fn gather<T: Element, I: Int>(
    input: &Tensor<T>,
    indices: &LinearView<I>,
    output: &mut LinearView<T>,
    strides: Sequence<usize>,
    shape: Sequence<FastDivmod<usize>>,
    #[comptime] axis: usize,
) {
    if !output.is_in_bounds(ABSOLUTE_POS) {
        terminate!();
    }
    let index = usize::cast_from(indices[ABSOLUTE_POS]);
    assert!(index < input.shape(axis), "index {index} is past the end of the axis");
    let (mut rest, mut offset) = (ABSOLUTE_POS, index * input.stride(axis));
    #[unroll]
    for d in (0..shape.len()).rev() {
        let (quotient, coordinate) = shape[d].div_mod(rest);
        offset += coordinate * strides[d];
        rest = quotient;
    }
    output[ABSOLUTE_POS] = input[offset];
}

fn main() -> warpwright::Result<()> {
    let device = Device::any()?;
    let values: Vec<f32> = (0..12).map(|value| value as f32).collect();
    let input = device.upload(&values, [3, 4])?;
    let indices = device.upload(&[3i32, 0, 1, 1, 2, 0], [3, 2])?;
    let mut output = device.zeros::<f32>(indices.shape())?;

    let axis = 1;
    let mut strides: Sequence<usize> = input.strides().iter().map(|&stride| stride as usize).collect();
    strides[axis] = 0;
    let shape: Sequence<_> = output.shape().iter().map(|&len| FastDivmod::new(len)).collect();
    let grid = Grid::covering(output.len());

    println!(
        "{}",
        gather::cuda_source(
            &device,
            grid,
            &input,
            &indices,
            &mut output,
            strides.clone(),
            shape.clone(),
            axis
        )?
    );
    gather::launch(&device, grid, &input, &indices, &mut output, strides, shape, axis)?;
    assert_eq!(output.to_vec()?, prims::gather(&input, 1, &indices)?.to_vec()?);
    println!("// gathered {:?} on {device}", output.to_vec()?);
    Ok(())
}
