//! Writes small functions whose indices are provably in bounds, or nearly so: off by one, or able to wrap.
//!
//! Nothing here has to be right, since rustc's code says what each function does. Loops need not even end:
//! each calls `pass`, with which the host sets aside the inputs that take too long.

mod numbers;
mod templates;

use fastrand::Rng;
use std::collections::BTreeMap;
use templates::{BORROWS, CONFINED, GUARDS, JOINS, LOADS, LOOPS, MARKS, NUDGES, STORES, Template};

#[derive(Clone)]
struct Buffer {
    name: String,
    is_mutable: bool,
}

/// An index that the code so far seems to put inside a buffer.
#[derive(Clone)]
struct Known {
    index: String,
    buffer: Buffer,
}

#[derive(Clone, Default)]
struct Scope {
    buffers: Vec<Buffer>,
    /// They are all `usize`.
    variables: Vec<String>,
    known: Vec<Known>,
    in_loop: bool,
    /// Set in some loops, since a loop without side effects may check late.
    only_loads: bool,
}

/// What the `$name`s of one template stand for, so that a name means the same each time.
struct Bindings {
    buffer: Buffer,
    drawn: BTreeMap<String, String>,
}

impl Bindings {
    fn new(buffer: &Buffer) -> Self {
        Self { buffer: buffer.clone(), drawn: BTreeMap::new() }
    }
}

pub struct Indexer {
    rng: Rng,
    scope: Scope,
    names: usize,
    /// The length of the array `local`.
    local_len: usize,
    /// One choice in so many is flawed.
    flaw_odds: u32,
}

/// The function `name`, with the parameters of `indexing` after its seed.
pub fn function(name: &str, seed: u64) -> String {
    let mut rng = Rng::with_seed(!seed);
    let buffers = [("local", true), ("out", true), ("x", false)];
    let buffers = buffers.map(|(name, is_mutable)| Buffer { name: name.into(), is_mutable }).into();
    let mut indexer = Indexer {
        local_len: rng.choice([1, 4, 7, 8, 8, 9, 16, 24]).unwrap(),
        flaw_odds: rng.choice([3, 6, 20]).unwrap(),
        rng,
        scope: Scope { buffers, ..Scope::default() },
        names: 0,
    };
    let body: String = (0..2).map(|_| indexer.statement(2)).collect();
    let (local, digest) = match body.contains("local") {
        true => (
            format!("let mut local = counting::<{}>();\n", indexer.local_len),
            format!("hash ^= local[n.byte as usize % {}] as u64;\n", indexer.local_len),
        ),
        false => Default::default(),
    };
    format!(
        "#[device]\nfn {name}(x: &[u32], out: &mut [u32], n: Numbers, pass: impl Fn()) -> Option<u64> {{\n\
         let mut hash = 1u64;\n{local}{body}{digest}Some(hash << 8)\n}}\n"
    )
}

/// The opposite of one comparison in a guard.
fn negated(comparison: &str) -> String {
    let opposites = [(" < ", " >= "), (" <= ", " > "), (" == ", " != "), (" != ", " == ")];
    let (operator, opposite) =
        opposites.into_iter().find(|(operator, _)| comparison.contains(operator)).unwrap();
    comparison.replace(operator, opposite)
}

impl Indexer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    /// Mostly one of the last.
    fn recent<T: Clone>(&mut self, choices: &[T]) -> T {
        let first = if self.one_in(4) { 0 } else { choices.len().saturating_sub(2) };
        self.pick(&choices[first..])
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn is_flawed(&mut self) -> bool {
        self.one_in(self.flaw_odds)
    }

    fn serial(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn buffer(&mut self, suits: impl Fn(&Buffer) -> bool) -> Buffer {
        self.pick(&Vec::from_iter(self.scope.buffers.iter().filter(|buffer| suits(buffer)).cloned()))
    }

    /// Chooses a template's forms and replaces its names, apart from `$body` and `$passes`.
    fn fill(&mut self, template: &str, bindings: &mut Bindings) -> String {
        let mut chosen = String::new();
        for piece in template.split('`') {
            let forms = Vec::from_iter(piece.split('~'));
            chosen += if forms.len() > 1 && self.is_flawed() { self.pick(&forms[1..]) } else { forms[0] };
        }
        let mut pieces = chosen.split('$');
        let mut text = String::from(pieces.next().unwrap());
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphabetic() && c != '_').unwrap_or(piece.len());
            text += &self.bound(&piece[..end], bindings);
            text += &piece[end..];
        }
        text
    }

    fn bound(&mut self, name: &str, bindings: &mut Bindings) -> String {
        if !bindings.drawn.contains_key(name) {
            let text = self.draw(name, bindings);
            bindings.drawn.insert(name.into(), text);
        }
        bindings.drawn[name].clone()
    }

    fn draw(&mut self, name: &str, bindings: &mut Bindings) -> String {
        match name {
            "buffer" => bindings.buffer.name.clone(),
            "len" => format!("{}.len()", bindings.buffer.name),
            "any" => self.buffer(|_| true).name,
            "other" => format!("{}.len()", self.buffer(|buffer| buffer.name != bindings.buffer.name).name),
            "at" | "second_at" => self.index(&bindings.buffer),
            "i" | "j" => self.atom("usize"),
            "k" => self.rng.usize(1..4).to_string(),
            "size" => self.pick(&[2, 7, 8, 9]).to_string(),
            "below_size" => {
                let size: usize = self.bound("size", bindings).parse().unwrap();
                self.at_most(size - 1, 1)
            }
            "value" => {
                let depth = self.rng.u32(..3);
                self.number("usize", depth)
            }
            "condition" => self.condition(),
            "Type" => self.pick(&numbers::TYPES[1..]).into(),
            "Signed" => self.pick(&["i32", "i32", "i64", "i8"]).into(),
            "typed" | "signed" => {
                let ty = self.bound(if name == "typed" { "Type" } else { "Signed" }, bindings);
                self.atom(&ty)
            }
            "new" | "name" | "slice" => format!("v{}", self.serial()),
            "exit" if self.scope.in_loop && !self.one_in(3) => self.pick(&["break;", "continue;"]).into(),
            // The low byte tells the test which way the function left.
            "exit" => format!("return Some(hash << 8 | {});", self.serial()),
            "body" | "passes" => format!("${name}"),
            _ => panic!("a template has the unknown name `${name}`"),
        }
    }

    fn index(&mut self, buffer: &Buffer) -> String {
        let mut known = self.scope.known.clone();
        // An index of one buffer is nearly right for another.
        if !(self.is_flawed() && self.one_in(3)) {
            known.retain(|known| known.buffer.name == buffer.name);
        }
        let mut bindings = Bindings::new(buffer);
        let template = if !known.is_empty() {
            bindings.drawn.insert("known".into(), self.recent(&known).index);
            if self.one_in(4) { self.pick(NUDGES) } else { "$known" }
        } else if buffer.name == "local" && !self.one_in(4) {
            let depth = self.rng.u32(..3);
            return self.at_most(self.local_len - 1, depth);
        } else {
            self.pick(CONFINED)
        };
        format!("({})", self.fill(template, &mut bindings))
    }

    /// A load or a store, mostly by an index that has just been established.
    fn access(&mut self) -> String {
        let buffer = match self.scope.known.is_empty() || self.one_in(5) {
            true => self.buffer(|_| true),
            false => self.recent(&self.scope.known.clone()).buffer,
        };
        let stores = buffer.is_mutable && !self.scope.only_loads && self.rng.bool();
        let template = self.pick(if stores { STORES } else { LOADS });
        let mut bindings = Bindings::new(&buffer);
        let mut text = self.fill(template, &mut bindings) + "\n";
        if !self.scope.only_loads && self.one_in(4) {
            let mark = self.pick(MARKS);
            text += &(self.fill(mark, &mut bindings) + "\n");
        }
        text
    }

    fn statement(&mut self, depth: u32) -> String {
        let kind = self.rng.u32(..12);
        let borrows = matches!(kind, 0 | 1);
        let mut bindings = Bindings::new(&self.buffer(|buffer| !(borrows && buffer.is_mutable)));
        let (template, indices): Template = match kind {
            0 | 1 => self.pick(BORROWS),
            2..6 => self.pick(LOOPS),
            6 | 7 => self.pick(JOINS),
            8 => ("let $new = $value;\nhash += $new as u64;", &[]),
            _ => {
                let (guard, indices) = self.pick(GUARDS);
                let text = self.guard(guard, &mut bindings);
                return self.establish(&text, indices, bindings, depth);
            }
        };
        let text = self.fill(template, &mut bindings);
        self.establish(&text, indices, bindings, depth)
    }

    /// A statement that tests the guard, as it stands or turned round.
    fn guard(&mut self, guard: &str, bindings: &mut Bindings) -> String {
        let start = match self.one_in(3) {
            true => {
                let start = self.fill("let $new = $value;\n", bindings);
                let variable = bindings.drawn.remove("new").unwrap();
                bindings.drawn.insert("i".into(), variable);
                start
            }
            false => String::new(),
        };
        let holds = self.fill(guard, bindings);
        let joint = self.fill("` || ~ && `", bindings);
        let fails = Vec::from_iter(holds.split(" && ").map(negated)).join(&joint);
        let statement = match self.rng.u32(..8) {
            0 | 1 => format!("if {holds} {{ $body }}"),
            2 => format!("if ({holds}) `&&~||` $condition {{ $body }}"),
            3 => format!("if {fails} {{ hash += 1; }} else {{ $body }}"),
            4 => format!("if ({fails}) `||~&&` $condition {{ $exit }}"),
            5 => format!("if {fails} {{ `$exit~hash += 1;` }}"),
            6 if self.one_in(3) => format!("assert!({holds});"),
            _ => format!("if !({holds}) {{ $exit }}"),
        };
        start + &self.fill(&statement, bindings)
    }

    /// Puts what the statement `text` declares into scope, and adds code that relies on its `indices`.
    fn establish(&mut self, text: &str, indices: &[&str], mut bindings: Bindings, depth: u32) -> String {
        let outer = self.scope.clone();
        let indices = Vec::from_iter(indices.iter().map(|index| self.fill(index, &mut bindings)));
        self.scope.variables.extend(bindings.drawn.remove("new"));
        let mut buffer = bindings.buffer;
        if let Some(name) = bindings.drawn.remove("slice") {
            buffer = Buffer { name, is_mutable: false };
            self.scope.buffers.push(buffer.clone());
        }
        let mut known = Vec::from_iter(
            indices.iter().map(|index| Known { index: format!("({index})"), buffer: buffer.clone() }),
        );
        self.rng.shuffle(&mut known);
        self.scope.known.extend(known);

        let is_loop = text.contains("$passes");
        if !is_loop && !text.contains("$body") {
            return format!("{text}\n{}", self.access());
        }
        self.scope.in_loop |= is_loop;
        self.scope.only_loads |= is_loop && self.rng.bool();
        let mut body = self.access();
        match self.rng.u32(..3) {
            0 if depth > 0 => body += &self.statement(depth - 1),
            1 => body += &self.access(),
            _ => {}
        }
        self.scope = outer;
        text.replace("$body", &format!("\n{body}")).replace("$passes", &format!("pass();\n{body}")) + "\n"
    }
}
