//! Integer expressions: free ones that may wrap, and ones with a known largest value.

use super::Indexer;

pub const TYPES: [&str; 8] = ["usize", "u32", "i32", "i64", "u8", "i8", "u16", "u64"];

/// The fields of `Numbers`, with their types.
const ARGUMENTS: [(&str, &str); 8] = [
    ("n.a", "usize"),
    ("n.a", "usize"),
    ("n.b", "usize"),
    ("n.thread", "usize"),
    ("n.word", "u32"),
    ("n.int", "i32"),
    ("n.long", "i64"),
    ("n.byte", "u8"),
];

fn cast(text: &str, from: &str, to: &str) -> String {
    if from == to { text.into() } else { format!("({text} as {to})") }
}

impl Indexer {
    /// An argument or a variable, as a `ty`.
    pub fn atom(&mut self, ty: &str) -> String {
        if !self.scope.variables.is_empty() && self.rng.bool() {
            let variable = self.recent(&self.scope.variables.clone());
            return cast(&variable, "usize", ty);
        }
        let own = ARGUMENTS.into_iter().find(|(_, own)| *own == ty).filter(|_| self.one_in(3));
        let (argument, from) = own.unwrap_or_else(|| self.pick(&ARGUMENTS));
        cast(argument, from, ty)
    }

    fn constant(&mut self, ty: &str) -> String {
        let large = ["0x7fff_ffff", "0x8000_0000", "0xffff_ffff", "0x1_0000_0000", "0x1_0000", "u64::MAX"];
        match self.one_in(3) {
            true => format!("(({} | 0u64) as {ty})", self.pick(&large)),
            false => format!("{}{ty}", self.pick(&[1, 1, 2, 3, 7, 8, 64])),
        }
    }

    pub fn number(&mut self, ty: &str, depth: u32) -> String {
        if depth == 0 {
            return match self.one_in(6) {
                true => cast(&format!("{}.len()", self.buffer(|_| true).name), "usize", ty),
                false => self.atom(ty),
            };
        }
        if self.one_in(4) {
            let from = self.pick(&TYPES);
            return cast(&self.number(from, depth - 1), from, ty);
        }
        let left = self.number(ty, depth - 1);
        let right = if self.rng.bool() { self.constant(ty) } else { self.number(ty, 0) };
        match self.rng.u32(..12) {
            0..4 => format!("({left} {} {right})", self.pick(&["+", "+", "-", "-", "*"])),
            4 | 5 => format!("({left} {} {right})", self.pick(&["&", "|", "^"])),
            6 => format!("({left} {} {right})", self.pick(&["/", "%"])),
            7 => format!("({left} {} {right})", self.pick(&["<<", ">>"])),
            8 => format!("({left} {} {})", self.pick(&["<<", ">>"]), self.pick(&[1, 2, 30, 31, 32, 33])),
            9 => format!("({left}.abs_diff({right}) as {ty})"),
            _ => {
                let method = self.pick(&["min", "max", "saturating_sub", "saturating_add", "saturating_mul"]);
                format!("{left}.{method}({right})")
            }
        }
    }

    pub fn condition(&mut self) -> String {
        let ty = self.pick(&TYPES[..5]);
        let depth = self.rng.u32(..2);
        let left = self.number(ty, depth);
        let right = if self.rng.bool() { self.constant(ty) } else { self.number(ty, 0) };
        format!("{left} {} {right}", self.pick(&["<", "<=", ">", ">=", "==", "!="]))
    }

    /// A `usize` from 0 to `most`, unless a flaw lets it be one more, or negative before a cast.
    pub fn at_most(&mut self, most: usize, depth: u32) -> String {
        if depth == 0 || most == 0 {
            return self.cut_to(most);
        }
        let depth = depth - 1;
        let part = self.rng.usize(1..=most);
        // `^` and `|` stay within a bound only if all of its bits are ones.
        let mask = if self.is_flawed() { most } else { (1 << (most + 1).ilog2()) - 1 };
        match self.rng.u32(..8) {
            0 => format!("({} + {})", self.at_most(part, depth), self.at_most(most - part, depth)),
            1 => format!("({} * {part} + {})", self.at_most(most / part, depth), self.cut_to(most % part)),
            2 => format!("({most} - {})", self.at_most(most, depth)),
            3 => format!("({} / 3)", self.at_most(most * 3 + 2, depth)),
            4 => format!("({} >> 1)", self.at_most(most * 2 + 1, depth)),
            5 => format!("({} << 1 | {})", self.at_most(most / 2, depth), most % 2),
            _ => format!("({} {} {})", self.at_most(mask, depth), self.pick(&["^", "|"]), self.cut_to(mask)),
        }
    }

    fn cut_to(&mut self, most: usize) -> String {
        let most = most + usize::from(self.is_flawed());
        let signed = self.is_flawed();
        let ty =
            if signed { self.pick(&["i32", "i64"]) } else { self.pick(&["usize", "usize", "u32", "u16"]) };
        let depth = self.rng.u32(..2);
        let number = self.number(ty, depth);
        let cut = match self.rng.u32(..5) {
            0 | 1 => format!("({number} % {})", most + 1),
            2 => format!("({number} & {most})"),
            3 if most > 0 && most < 255 => format!("({number} as u8 / {})", 255 / (most + 1) + 1),
            _ => format!("{number}.min({most})"),
        };
        format!("({cut} as usize)")
    }
}
