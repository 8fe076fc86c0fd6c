//! Writes random, well-typed `#[device]` functions. `FUZZ_SEED` and `FUZZ_COUNT` choose which and how many.
//!
//! Each seed gives a small function of indices, which `indices/` writes, and most give a function of values.
//! Those pass the borrow checker by construction. `lenders.rs` states the rules that ensure it.

mod closures;
mod coercions;
mod derives;
mod expressions;
mod indices;
mod iterators;
mod lenders;
mod patterns;
mod places;
mod references;
mod slices;
mod statements;
mod traits;
mod types;

use derives::Definition;
use fastrand::Rng;
use lenders::Lenders;
use places::Local;
use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use types::Type;

/// Functions that NVRTC gets wrong unless the printer takes care. The default batch includes them.
/// They hold only `Copy` values, and a change to how those are drawn makes these seeds give other functions.
const ONCE_WRONG: [u64; 3] = [1588, 1723, 2562];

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
    /// Whether only the statements on `Copy` values are drawn. Such a function tests more arithmetic.
    only_values: bool,
    lenders: Lenders,
    /// The function's own struct or enum, once a statement has needed one.
    definition: Option<Rc<Definition>>,
    /// The source of the types, traits and helper functions that the function uses.
    items: String,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            locals: Vec::new(),
            loops: Vec::new(),
            may_return: true,
            names: 0,
            palette: Vec::new(),
            only_values: seed % 10 == 9 || ONCE_WRONG.contains(&seed),
            lenders: Lenders::for_function(),
            definition: None,
            items: String::new(),
        };
        generator.palette = (0..4).map(|_| generator.pick(&types::NUMBERS)).collect();
        generator
    }

    /// The function `name`, after the items that it uses.
    fn program(mut self, name: &str) -> String {
        let body = if self.only_values {
            self.statements(7, 2)
        } else {
            self.items += "use warpwright_differential::borrowed::Digest;\n";
            let variables: String = (0..2).map(|_| self.let_borrowing()).collect();
            let statements = self.statements(4, 2);
            format!("{variables}{statements}{}", places::digests(&self.locals))
        };
        let body = self.close_scope(&body);
        format!(
            "{}#[device]\npub fn {name}(inputs: &Inputs) -> u64 {{\nlet mut hash = 0u64;\n{body}hash\n}}\n",
            self.items
        )
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    /// A number that this function has not used yet.
    fn serial(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn name(&mut self) -> String {
        format!("v{}", self.serial())
    }

    /// Generates with nothing but `locals` in scope.
    fn seeing<T>(&mut self, locals: Vec<Local>, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.locals, locals);
        let result = inside(self);
        self.locals = outer;
        result
    }

    /// Generates without the local `hidden`, which is borrowed meanwhile.
    fn without<T>(&mut self, hidden: &str, inside: impl FnOnce(&mut Self) -> T) -> T {
        let visible = self.locals.iter().filter(|local| local.name != hidden).cloned().collect();
        self.seeing(visible, inside)
    }

    /// Generates with `locals` in scope. What is declared inside goes out of scope after.
    fn with<T>(&mut self, locals: &[(&str, &Type)], inside: impl FnOnce(&mut Self) -> T) -> T {
        self.seeing(self.locals.clone(), |this| {
            for (name, ty) in locals {
                this.declare(name, ty, false);
            }
            inside(this)
        })
    }

    fn declare(&mut self, name: &str, ty: &Type, mutable: bool) {
        self.locals.retain(|local| local.name != name);
        self.locals.push(Local { name: name.into(), ty: ty.clone(), mutable, scope: self.scope() });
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

/// The functions of indices, behind one that chooses by seed. They share a kernel, which is quicker to build.
fn indexing_functions(seeds: Range<u64>) -> Result<String, std::fmt::Error> {
    let mut code = String::new();
    let mut arms = String::new();
    let mut cases = String::new();
    for seed in seeds {
        writeln!(cases, "Case {{ seed: {seed}, line: {} }},", code.lines().count() + 1)?;
        writeln!(code, "{}", indices::function(&format!("indexing{seed}"), seed))?;
        writeln!(arms, "{seed} => indexing{seed}(x, out, n, pass),")?;
    }
    Ok(format!(
        "{code}#[device]\n\
         pub fn indexing(seed: u64, x: &[u32], out: &mut [u32], n: Numbers, pass: impl Fn()) -> Option<u64> {{\n\
         match seed {{\n{arms}_ => unreachable!(),\n}}\n}}\n\
         pub const CASES: &[Case] = &[\n{cases}];\n"
    ))
}

fn main() -> std::fmt::Result {
    println!("cargo::rerun-if-changed=generator");
    let first = setting("FUZZ_SEED", 0);
    let count = setting("FUZZ_COUNT", 100);
    let mut code = String::new();
    let mut cases = String::new();
    let once_wrong = ONCE_WRONG.into_iter().filter(|&seed| first == 0 && seed >= count);
    let seeds = Vec::from_iter((first..first + count).chain(once_wrong));
    println!("cargo::rustc-env=BATCH_SEEDS={}", Vec::from_iter(seeds.iter().map(u64::to_string)).join(","));
    // Leaving one in ten out pays for about half of the time that the functions of indices take to build.
    for seed in seeds.into_iter().filter(|seed| seed % 10 != 4) {
        // `line!` must stand on the module's first line.
        writeln!(code, "mod seed{seed} {{ use super::*; pub const LINE: u32 = line!();")?;
        write!(code, "{}", Generator::new(seed).program(&format!("case{seed}")))?;
        writeln!(
            code,
            "#[kernel]\npub fn k{seed}(inputs: &[Inputs], out: &mut [u64]) {{\n\
             out[THREAD_POS] = case{seed}(&inputs[THREAD_POS]); }}\n}}\n"
        )?;
        writeln!(
            cases,
            "Case {{ seed: {seed}, line: seed{seed}::LINE, host: seed{seed}::case{seed}, \
             launch: |device, grid, inputs, out| seed{seed}::k{seed}::launch(device, grid, inputs, out) }},"
        )?;
    }
    writeln!(code, "pub const CASES: &[Case] = &[\n{cases}];")?;
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").unwrap());
    std::fs::write(folder.join("generated.rs"), code).unwrap();
    std::fs::write(folder.join("indexing.rs"), indexing_functions(first..first + count)?).unwrap();
    Ok(())
}
