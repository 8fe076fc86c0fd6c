//! The kernels. Each has a file of Rust, with its inputs and its result on the host, and a file of CUDA C
//! with the same algorithm, launch and order of float operations.

mod cell_list;
mod csr;
mod edit_distance;
mod gather;
mod gemv_4bit;
mod hash_probe;
mod jacobi;
mod k_means;
mod lattice_boltzmann;
mod mma;
mod monte_carlo;
mod nbody;
mod neighbour_list;
mod path_tracer;
mod polynomial;
mod resize;
mod sgemm;
mod tree_walk;

/// What every kernel's file uses.
mod prelude {
    pub use crate::cuda::Cuda;
    pub(crate) use crate::harness::{Bench, Outcome, Problem, Shape, ours};
    pub(crate) use crate::{Result, random};
    pub use warpwright::prelude::*;
}

use prelude::{Bench, Outcome, Result};

type Case = (&'static str, fn(&Bench) -> Result<Outcome>);

/// Kernels that share a table and a mean.
pub struct Group {
    pub title: &'static str,
    pub cases: &'static [Case],
}

pub const GROUPS: &[Group] = &[
    Group {
        title: "Kernels that the compiler is tuned on",
        cases: &[
            ("mma", mma::run),
            ("path_tracer", path_tracer::run),
            ("gather", gather::run),
            ("neighbour_list", neighbour_list::run),
            ("jacobi", jacobi::run),
            ("cell_list", cell_list::run),
            ("nbody", nbody::run),
            ("nbody_fma", nbody::run_fma),
            ("monte_carlo", monte_carlo::run),
            ("csr", csr::run),
            ("hash_probe", hash_probe::run),
            ("gemv_4bit", gemv_4bit::run),
            ("polynomial", polynomial::run),
            ("polynomial_fma", polynomial::run_fma),
            ("resize", resize::run),
            ("sgemm", sgemm::run),
            ("tree_walk", tree_walk::run),
        ],
    },
    Group {
        title: "Kernels written after the tuning",
        cases: &[
            ("edit_distance", edit_distance::run),
            ("k_means", k_means::run),
            ("lattice_boltzmann", lattice_boltzmann::run),
        ],
    },
];
