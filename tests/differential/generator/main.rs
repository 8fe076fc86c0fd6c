//! Writes random, well-typed `#[device]` functions. `FUZZ_SEED` and `FUZZ_COUNT` choose which and how many.

mod expressions;
mod statements;
mod types;

use fastrand::Rng;
use std::fmt::Write;
use types::Type;

/// Functions that NVRTC gets wrong unless the printer takes care. The default batch includes them.
const ONCE_WRONG: [u64; 3] = [1588, 1723, 2562];

#[derive(Clone)]
struct Local {
    name: String,
    ty: Type,
    mutable: bool,
}

struct Generator {
    rng: Rng,
    locals: Vec<Local>,
    /// The labels of the loops that can be left from here.
    loops: Vec<String>,
    /// Whether `return` leaves the function, and not a closure.
    may_return: bool,
    names: usize,
    /// The few number types of this function, so that its values meet.
    palette: Vec<Type>,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    /// Generates with `locals` in scope. What is declared inside goes out of scope after.
    fn with<T>(&mut self, locals: &[(&str, &Type)], inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.clone();
        for (name, ty) in locals {
            self.declare(name, ty, false);
        }
        let result = inside(self);
        self.locals = outer;
        result
    }

    fn declare(&mut self, name: &str, ty: &Type, mutable: bool) {
        self.locals.retain(|local| local.name != name);
        self.locals.push(Local { name: name.into(), ty: ty.clone(), mutable });
    }

    fn in_closure<T>(&mut self, params: &[(&str, &Type)], inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.loops), std::mem::replace(&mut self.may_return, false));
        let result = self.with(params, inside);
        (self.loops, self.may_return) = outer;
        result
    }
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    std::env::var(name)
        .map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("`{name}` must be a whole number")))
}

fn main() -> std::fmt::Result {
    println!("cargo::rerun-if-changed=generator");
    let (seed, count) = (setting("FUZZ_SEED", 0), setting("FUZZ_COUNT", 40));
    let (mut code, mut cases) = (String::new(), String::new());
    for number in (seed..seed + count).chain(ONCE_WRONG.into_iter().filter(|_| seed == 0)) {
        let mut generator = Generator {
            rng: Rng::with_seed(number),
            locals: Vec::new(),
            loops: Vec::new(),
            may_return: true,
            names: 0,
            palette: Vec::new(),
        };
        generator.palette = (0..4).map(|_| generator.pick(&types::NUMBERS)).collect();
        let body = generator.statements(7, 2);
        writeln!(
            code,
            "#[device]\nfn case{number}(inputs: &Inputs) -> u64 {{\nlet mut hash = 0u64;\n{body}hash\n}}"
        )?;
        writeln!(
            code,
            "#[kernel]\nfn k{number}(inputs: &[Inputs], out: &mut [u64]) {{ out[THREAD_POS] = case{number}(&inputs[THREAD_POS]); }}\n"
        )?;
        writeln!(
            cases,
            "Case {{ seed: {number}, host: case{number}, launch: |device, grid, inputs, out| k{number}::launch(device, grid, inputs, out) }},"
        )?;
    }
    writeln!(code, "pub const CASES: &[Case] = &[\n{cases}];")?;
    std::fs::write(std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("generated.rs"), code)
        .unwrap();
    Ok(())
}
