use crate::source::{Patch, PatchShape, Read, Write};
use crate::tuning::SECTOR;
use warpwright::prelude::*;

/// One run for each thread. With `rows`, a row has that many runs, which are shifted to where the target is aligned.
///
/// The code for the elements at `ragged` ends takes long to compile, so it is left out if it can be.
#[kernel(no_terminate, no_premises)]
pub fn map_runs<R: Read, W: Write<Item = R::Item>>(
    source: &R,
    target: &mut W,
    len: usize,
    rows: Option<(usize, FastDivmod<usize>)>,
    #[comptime] width: usize,
    #[comptime] ragged: bool,
) {
    let (row, run) = match rows {
        Some((count, runs)) if ABSOLUTE_POS < count * runs.divisor() => runs.div_mod(ABSOLUTE_POS),
        Some(_) => return,
        None => (0, ABSOLUTE_POS),
    };
    let end = (run + 1) * width - if rows.is_some() { target.skew([0, row, 0], width) } else { 0 };
    if end <= len && (rows.is_none() || end >= width) {
        let at = [0, row, end - width];
        target.write_run(at, &source.read_run(at, width));
    } else if ragged {
        #[unroll(1)]
        for position in end.saturating_sub(width)..end.min(len) {
            target.write([0, row, position], source.read([0, row, position]));
        }
    }
}

/// A patch for each block. `counts` are those of the patches along the rows and the columns.
#[kernel(no_terminate, no_premises)]
pub fn map_patches<R: Read, W: Write<Item = R::Item>>(
    source: &R,
    target: &mut W,
    shape: PatchShape,
    lens: [usize; 2],
    counts: [FastDivmod<u32>; 2],
    #[comptime] width: usize,
) {
    let (rest, column) = counts[1].div_mod(BLOCK_POS as u32);
    let (outer, row) = counts[0].div_mod(rest);
    let (row, column) = (row as usize * shape.rows.most, column as usize * shape.columns.most);
    let filled =
        [(lens[0] - row).min(shape.rows.most) as u32, (lens[1] - column).min(shape.columns.most) as u32];
    let patch = Patch { shape, corner: [outer as usize, row, column], filled };
    source.stage(&patch);
    sync_block();
    patch.with_runs(width, |runs| {
        #[unroll]
        for &(row, column, inside) in runs {
            if inside {
                // Single elements go round their row, so that warps write whole sectors and only one has the ragged ends.
                let turns =
                    width == 1 && patch.filled[1] == shape.columns.most as u32 && !shape.columns.spans();
                let skew = if turns {
                    target.skew(
                        patch.at(row, 0),
                        (SECTOR / size_of::<R::Item>().max(1)).max(1).next_power_of_two(),
                    )
                } else {
                    0
                };
                let at = patch.at(
                    row,
                    if turns { column.wrapping_sub(skew as u32) % shape.columns.most as u32 } else { column },
                );
                target.write_run(at, &source.read_run(at, width));
            }
        }
    });
}
