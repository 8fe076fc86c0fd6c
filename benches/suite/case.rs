//! The case format.

use crate::Result;
use std::str::FromStr;

const TYPES: [&str; 7] = ["f16", "bf16", "f32", "f64", "u8", "i32", "i64"];
const OPS: &str = "exp gelu neg add cast contiguous swiglu sum max mean var argmax sqdist cumsum cummax softmax sort \
    gather scatter_add index_select index_add topk compact histogram";

pub struct Case {
    pub name: String,
    pub op: String,
    pub dtype: String,
    /// The contiguous tensor that the view is of.
    pub base: Vec<usize>,
    pub view: View,
    pub arg: String,
    /// Of the indices if there are any, and else of the first operand.
    pub values: Values,
}

#[warpwright::device]
#[derive(Clone, Copy)]
pub enum Values {
    Random,
    Sorted,
    Constant,
    /// Four distinct ones.
    Few,
    /// Half of them lie in the lowest 256th of the range.
    Skewed,
}

#[derive(Clone)]
pub enum View {
    Whole,
    Permuted(Vec<usize>),
    Skipping(usize),
}

fn numbers<T: FromStr>(text: &str, separator: char) -> Result<Vec<T>> {
    let number = |part: &str| {
        part.parse().map_err(|_| format!("`{text}` is not whole numbers separated by `{separator}`").into())
    };
    text.split(separator).map(number).collect()
}

pub fn shape(text: &str) -> Result<Vec<usize>> {
    numbers(text, 'x')
}

impl Case {
    /// The cases that a command's arguments ask for: a file, and any names in it.
    pub fn choose(args: Vec<String>) -> Result<Vec<Self>> {
        let (path, names) =
            args.split_first().map_or(("benches/cases.txt", &[][..]), |(path, names)| (path, names));
        let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {path}: {error}"))?;
        let mut cases = Self::parse_all(&text).map_err(|error| format!("{path}:{error}"))?;
        if cases.is_empty() {
            return Err(format!("{path} has no cases").into());
        }
        if let Some(unknown) = names.iter().find(|name| cases.iter().all(|case| case.name != **name)) {
            return Err(format!("{path} has no case `{unknown}`").into());
        }
        cases.retain(|case| names.is_empty() || names.contains(&case.name));
        Ok(cases)
    }

    /// An error starts with the line's number.
    fn parse_all(text: &str) -> Result<Vec<Self>> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = text.split(['\r', '\n']).map(|line| line.split('#').next().unwrap_or_default());
        let lines = (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty());
        lines
            .map(|(number, line)| Self::parse(line).map_err(|error| format!("{number}: {error}").into()))
            .collect()
    }

    fn parse(line: &str) -> Result<Self> {
        let mut fields = Vec::from_iter(line.split_whitespace());
        let values = match if fields.len() == 7 { fields.pop() } else { None } {
            None | Some("random") => Values::Random,
            Some("sorted") => Values::Sorted,
            Some("constant") => Values::Constant,
            Some("few") => Values::Few,
            Some("skewed") => Values::Skewed,
            Some(other) => {
                return Err(
                    format!("values are random, sorted, constant, few or skewed, not `{other}`").into()
                );
            }
        };
        let [name, op, dtype, base, view, arg] = fields[..] else {
            return Err(format!(
                "expected `name op dtype shape view arg`, separated by spaces, not `{}`",
                line.trim()
            )
            .into());
        };
        if !OPS.split(' ').any(|known| known == op) {
            return Err(format!("unknown op `{op}`; the ops are {OPS}").into());
        }
        if let Some(unknown) =
            [dtype].into_iter().chain((op == "cast").then_some(arg)).find(|ty| !TYPES.contains(ty))
        {
            return Err(format!("unknown type `{unknown}`; the types are {}", TYPES.join(" ")).into());
        }
        let view = match view.split_once(':') {
            None if view == "-" => View::Whole,
            Some(("p", axes)) => View::Permuted(numbers(axes, ',')?),
            Some(("s", count)) if let Ok(count) = count.parse() => View::Skipping(count),
            _ => return Err(format!("a view is `-`, `p:1,0` or `s:3`, not `{view}`").into()),
        };
        Ok(Self {
            name: name.into(),
            op: op.into(),
            dtype: dtype.into(),
            base: shape(base)?,
            view,
            arg: arg.into(),
            values,
        })
    }

    pub fn has_indices(&self) -> bool {
        matches!(&*self.op, "gather" | "index_select" | "scatter_add" | "index_add")
    }

    /// The axes before any `:` in `arg`, in ascending order.
    pub fn axes(&self) -> Result<Vec<usize>> {
        let (text, rank) = (self.arg.split(':').next().unwrap_or_default(), self.base.len());
        let axes: Vec<isize> = if text == "all" { (0..rank as isize).collect() } else { numbers(text, ',')? };
        let mut axes = warpwright::Strides::contiguous(&self.base)?.axes(&axes)?.to_vec();
        axes.sort_unstable();
        Ok(axes)
    }

    /// The shape after the `:` in `arg`.
    pub fn extra(&self) -> Result<Vec<usize>> {
        shape(
            self.arg.split_once(':').ok_or(format!("`{}` takes `axis:...`, not `{}`", self.op, self.arg))?.1,
        )
    }
}
