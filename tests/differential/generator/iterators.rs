//! Iterator chains. Each starts with adaptors that know their length and can run backwards, in any order.
//! Those with closures may follow.

use crate::Generator;
use crate::closures::Bound;
use crate::places::Local;
use crate::types::Type::{self, Bool, Int, Ref, Tuple};
use crate::types::USIZE;

struct Chain {
    text: String,
    item: Type,
}

impl Generator {
    /// A step or a size. Now and then it is zero, and both sides must panic where the iterator is made.
    fn size(&mut self) -> String {
        match self.rng.u32(..8) {
            0 | 1 => "inputs.u8[1] as usize % 4".into(),
            2 | 3 => "hash as usize % 3 + 1".into(),
            _ => self.rng.usize(1..3).to_string(),
        }
    }

    fn source(&mut self) -> Chain {
        let element = self.element_type();
        let slice = element.slice().by_ref();
        let (text, item) = match self.rng.u32(..8) {
            0 | 1 => {
                let int = self.pick(&[USIZE, Int("i32"), Int("u8"), Int("i16")]);
                // Only the narrow inclusive ranges have a length.
                let dots = if matches!(int, Int("u8" | "i16")) { self.pick(&["..", "..="]) } else { ".." };
                (format!("({} % 3{dots}({} & 3) + 2)", self.leaf(&int), self.leaf(&int)), int)
            }
            2 if element.is_copy() => (format!("{}.into_iter()", self.expr(&element.array(), 1)), element),
            3 | 4 => {
                let method = self.pick(&["chunks_exact", "windows"]);
                (format!("{}.{method}({})", self.expr(&slice, 1), self.size()), slice)
            }
            _ => (
                format!("{}.{}()", self.expr(&slice, 1), self.pick(&["iter", "into_iter"])),
                element.by_ref(),
            ),
        };
        Chain { text, item }
    }

    /// An adaptor that keeps the type of the items.
    fn selector(&mut self) -> String {
        match self.rng.u32(..4) {
            0 => ".rev()".into(),
            1 => format!(".step_by({})", self.size()),
            2 => format!(".skip({})", self.pick(&["0", "1", "hash as usize % 3"])),
            _ => format!(".take({})", self.pick(&["2", "usize::MAX", "hash as usize % 4"])),
        }
    }

    fn chain(&mut self, most_adaptors: u32) -> Chain {
        let mut chain = self.source();
        for _ in 0..self.rng.u32(..=most_adaptors) {
            let (adaptor, item) = match (self.rng.u32(..7), chain.item) {
                (0, item) => (".enumerate()".into(), Tuple(USIZE.into(), item.into())),
                (1, item) => {
                    let other = self.chain(most_adaptors / 2);
                    (format!(".zip({})", other.text), Tuple(item.into(), other.item.into()))
                }
                (2 | 3, Ref(pointee)) if pointee.is_copy() => (".copied()".into(), *pointee),
                (_, item) => (self.selector(), item),
            };
            chain = Chain { text: chain.text + &adaptor, item };
        }
        chain
    }

    /// A closure that tests an item.
    fn item_test(&mut self) -> String {
        format!("|item| item.digest({}) % {} != 0", self.rng.u32(..9), self.rng.u32(2..5))
    }

    /// A chain of which the device cannot compute each item directly.
    fn stepped_chain(&mut self) -> Chain {
        let mut chain = self.chain(3);
        let mut is_reversible = true;
        for _ in 0..self.rng.u32(..4) {
            let test = self.item_test();
            let kind = self.rng.u32(..10);
            chain.text += &match kind {
                0 | 1 => format!(".filter({test})"),
                2 if is_reversible => ".map(|item| item).rev()".into(),
                2 | 3 => format!(".{}({test})", self.pick(&["take_while", "skip_while"])),
                4 => ".flat_map(|item| (item.digest(3) % 3 != 0).then_some(item))".into(),
                5 => self.pick(&[".fuse()", ".peekable()", ".chain(None)"]).into(),
                6 => {
                    chain.item = Tuple(USIZE.into(), chain.item.into());
                    ".enumerate()".into()
                }
                7 => {
                    chain.item = Tuple(chain.item.into(), USIZE.into());
                    ".zip(3usize..)".into()
                }
                _ => self.selector().replace(".rev()", ""),
            };
            is_reversible &= kind < 2;
        }
        chain
    }

    /// A statement that uses the chain up. `is_mapped` says whether the chain ends in a `map`.
    fn consume(&mut self, Chain { text, item }: Chain, is_mapped: bool) -> String {
        let name = self.name();
        let number = if let Ref(pointee) = &item { pointee } else { &item };
        let result = match self.rng.u32(..8) {
            0 | 1 if number.is_number() => {
                // Without a closure of ours in its type, the host could share the `sum` of another crate,
                // which checks for overflow.
                let map = if matches!(number, Int(_)) && !is_mapped { ".map(|item| item)" } else { "" };
                format!("{text}{map}.{}::<{number}>()", self.pick(&["sum", "product"]))
            }
            2 | 3 => {
                let method = self.pick(&["any", "all", "position"]);
                let test = self.in_closure(&[(&name, &item)], |this| this.expr(&Bool, 1));
                format!("{text}.{method}(|{name}| {{ hash = {name}.digest(hash); {test} || hash & 3 == 0 }})")
            }
            5 => {
                let key = "|item| item.digest(1) % 3";
                let searches = [
                    "last()".into(),
                    "nth(hash as usize % 3)".into(),
                    format!("find({})", self.item_test()),
                    format!("min_by_key({key})"),
                    format!("max_by_key({key})"),
                ];
                format!("{text}.{}.map_or(1, |item| item.digest(2))", self.pick(&searches))
            }
            4 => return format!("{text}.for_each(|{name}| hash = {name}.digest(hash));\n"),
            _ => format!("{text}.fold(hash, |state, {name}| {name}.digest(state))"),
        };
        format!("hash = {result}.digest(hash);\n")
    }

    pub fn reduction(&mut self) -> String {
        let chain = self.stepped_chain();
        self.consume(chain, false)
    }

    /// A `map` that is made before other statements, and used after them or never.
    pub fn lazy_map(&mut self, depth: u32) -> String {
        let name = self.name();
        let param = self.name();
        let Chain { text, item } = self.chain(2);
        let mapped = if self.one_in(3) { self.shared_type() } else { self.palette[0].clone() };
        let captures = self.captures(Bound::Fn);
        let keyword = captures.keyword();
        let keeps_hash = self.rng.bool();
        let body = self.closure_body(&captures, &[(&param, &item)], |this| {
            let value = this.expr(&mapped, 2);
            if keeps_hash { format!("({value}, {{ hash }})") } else { value }
        });
        let item = if keeps_hash { Tuple(mapped.into(), Int("u64").into()) } else { mapped };
        let uses = self.while_captured(captures, depth, |this| {
            let statement = this.consume(Chain { text: name.clone(), item }, true);
            if this.rng.bool() { format!("if {} {{ {statement} }}\n", this.coin()) } else { statement }
        });
        // An array's iterator has a destructor, which must run before the owners are read.
        format!(
            "{{\nlet mut {name} = {text}.map({keyword}|{param}| {{\n\
             let mut hash = {param}.digest(1);\n{body} }});\n{uses}}}\n"
        )
    }

    pub fn iterator_loop(&mut self, depth: u32) -> String {
        let label = self.name();
        let name = self.name();
        let Some((part, element)) = self.mutable_slice().filter(|_| self.rng.bool()) else {
            let Chain { text, item } = self.stepped_chain();
            return format!(
                "'{label}: for {name} in {text} {{ {} }}\n",
                self.loop_body(&label, &[(&name, &item)], depth)
            );
        };
        let (source, ty) = match self.rng.bool() {
            true => ("iter_mut()".into(), element),
            false => (format!("chunks_exact_mut({})", self.size()), element.slice()),
        };
        let selectors: String = (0..self.rng.u32(..3)).map(|_| self.selector()).collect();
        let body = self.without(&part.root.name, |this| {
            this.locals.push(Local { name: format!("(*{name})"), ty, ..part.root.clone() });
            this.loop_body(&label, &[], depth)
        });
        let slice = self.receiver(&part.text);
        format!(
            "'{label}: for {name} in {slice}.{source}{selectors} {{ hash = {name}.digest(hash); {body} }}\n"
        )
    }
}
