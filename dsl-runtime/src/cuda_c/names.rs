//! The one place that turns users' names and strings into C.

use rustc_hash::{FxHashMap, FxHashSet};

/// C++'s keywords, macros that NVRTC may define, and the names that the printer itself writes.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    decltype default delete do double dynamic_cast else enum explicit export extern false final float for friend goto \
    if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq override private protected \
    public register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast \
    struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned using \
    virtual void volatile wchar_t while xor xor_eq \
    assert defined errno linux offsetof unix va_arg va_copy va_end va_start \
    ww fault troubled_since shared_memory i8 i16 i32 i64 i128 u8 u16 u32 u64 u128";

pub(super) struct Names {
    taken: FxHashSet<String>,
    /// For each name that was wished for, how many of its numbered forms are taken.
    tried: FxHashMap<String, usize>,
    temporaries: usize,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            taken: RESERVED.split_whitespace().map(Into::into).collect(),
            tried: FxHashMap::default(),
            temporaries: 0,
        }
    }
}

/// Lower-case ASCII words joined by single underscores. CUDA's own names and macros all have capitals or
/// leading underscores, except for its functions, which the printer calls through `::`.
fn plain(name: &str) -> String {
    let spell =
        |c: char| if c.is_ascii() { c.to_ascii_lowercase().to_string() } else { format!("u{:x}", c as u32) };
    let spelled: String = name.chars().map(spell).collect();
    let words: Vec<_> =
        spelled.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    match words.join("_") {
        name if name.starts_with(|c: char| c.is_ascii_lowercase()) => name,
        name => format!("v{name}"),
    }
}

impl Names {
    /// The suffix keeps a kernel called `exp` or `main` apart from CUDA's functions.
    pub fn entry(&mut self, kernel: &str) -> String {
        self.fresh(&format!("{}_kernel", kernel.trim_end_matches("_kernel")))
    }

    pub fn fresh(&mut self, wish: &str) -> String {
        let base = plain(wish);
        let tried = self.tried.entry(base.clone()).or_default();
        loop {
            *tried += 1;
            let name = if *tried == 1 { base.clone() } else { format!("{base}_{tried}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    pub fn temporary(&mut self) -> String {
        self.temporaries += 1;
        self.fresh(&format!("t{}", self.temporaries))
    }
}

pub(super) fn string_literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

#[test]
fn strings_stay_text() {
    assert_eq!(string_literal("a\\b\"\n#ö"), r#""a\\b\"\012#\303\266""#);
}
