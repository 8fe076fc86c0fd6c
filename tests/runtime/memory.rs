//! The pool, pinned memory, and the host's heap.

use crate::common::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use warpwright::Error;
use warpwright::prelude::*;

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[kernel]
fn scale(x: &LinearView<f32>, y: &mut Tensor<f32>, factors: Sequence<f32>) {
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS] * factors[1];
}

#[test]
fn warm_launches_and_primitives_allocate_nothing_on_the_heap() {
    // The simulator allocates its threads.
    const NAME: &str = "warm_launches_and_primitives_allocate_nothing_on_the_heap";
    let Some(device) = gpu(NAME).filter(|_| is_alone(NAME)) else { return };
    let (x, long) = (device.zeros::<f32>([32, 64]).unwrap(), device.zeros::<f32>([1 << 20]).unwrap());
    let (indices, mut y) = (device.zeros::<i64>([32, 5]).unwrap(), device.zeros([2048]).unwrap());
    let mut round = || -> warpwright::Result<()> {
        let factor = 2.0f32;
        scale::launch(&device, Grid::covering(2048), &x.permute([1, 0])?, &mut y, [1.0, factor].into())?;
        let sums = prims::reduce(&x, op::Sum, prims::Keep(1))?;
        prims::map((&x, &sums), device_fn!(|x: f32, sum: f32| x * factor - sum))?;
        prims::gather(&x, 1, &indices)?;
        prims::reduce(&prims::scan(&long, op::Sum, 0)?, op::ArgMax, ..).map(drop)
    };
    (0..3).try_for_each(|_| round()).unwrap();
    let before = ALLOCATIONS.get();
    // Enough to fill the log of launches twice.
    (0..5000).try_for_each(|_| round()).unwrap();
    assert_eq!(ALLOCATIONS.get() - before, 0);
}

#[test]
fn the_pool_reports_its_use_and_gives_memory_back() {
    if !is_alone("the_pool_reports_its_use_and_gives_memory_back") {
        return;
    }
    let (device, megabyte) = (device(), 1 << 20);
    let idle = device.memory_use().unwrap();
    let tensors = [1, 1, 8, 200].map(|size| device.uninit::<u8>([size * megabyte]).unwrap());
    let busy = device.memory_use().unwrap();
    assert_eq!((idle.in_use, busy.in_use), (0, 210 * megabyte));
    assert!(busy.reserved >= busy.in_use);

    let address = tensors[2].address();
    drop(tensors);
    assert!(device.is_simulator() || device.uninit::<f32>([2 * megabyte]).unwrap().address() == address);
    device.release_memory().unwrap();
    let released = device.memory_use().unwrap();
    assert_eq!((released.in_use, released.peak, released.reserved), (0, 210 * megabyte, idle.reserved));
}

#[test]
fn a_full_card_gives_an_error_with_the_sizes_and_kept_memory_is_used_first() {
    const NAME: &str = "a_full_card_gives_an_error_with_the_sizes_and_kept_memory_is_used_first";
    // Filling the card would fail the tests that run beside this one.
    if std::env::var_os("FILL_THE_GPU").is_none() {
        return skip(NAME, "it needs a GPU to itself, and FILL_THE_GPU set");
    }
    let Some(device) = gpu(NAME) else { return };
    let fill = |bytes: usize| Vec::from_iter(std::iter::from_fn(|| device.uninit::<u8>([bytes]).ok()));
    let (large, small) = (fill(1 << 30), fill(8 << 20));
    let Err(Error::OutOfMemory { requested, free, total }) = device.uninit::<u8>([64 << 20]) else {
        panic!("the card is full")
    };
    assert!(requested == 64 << 20 && free < requested && total == device.properties().memory_bytes);
    drop((small, large.into_iter().next()));
    assert_eq!(
        device
            .zeros::<u8>([device.properties().memory_bytes / 10 * 9])
            .unwrap()
            .slice(0, ..2)
            .unwrap()
            .to_vec()
            .unwrap(),
        [0, 0]
    );
}

#[test]
fn pinned_memory_can_be_changed_as_soon_as_a_copy_returns() {
    let device = device().new_stream().unwrap();
    let (mut pinned, mut x, mut busy) = (
        device.pinned::<u32>(1 << 16).unwrap(),
        device.zeros([1 << 16]).unwrap(),
        device.zeros([256]).unwrap(),
    );
    assert!(pinned.iter().all(|&value| value == 0));
    pinned.fill(7);
    slow_copy(&device, &x, &mut busy);
    x.copy_from_slice(&pinned).unwrap();
    pinned.fill(9);
    x.flip(0).unwrap().copy_to_slice(&mut pinned).unwrap();
    assert!(pinned.iter().all(|&value| value == 7));
    assert_error(x.copy_to_slice(&mut pinned[1..]), &["65536 elements"]);
    assert_error(device.pinned::<u64>(usize::MAX).map(drop), &["no room"]);
}
