//! The shapes of code that indexing functions are made of.
//!
//! Between backticks stands the right form, and after each `~` a flawed one. Some templates have no right form,
//! since they wrap, or fail on an empty slice. `Indexer::draw` says what each `$name` stands for.

/// Code, and the indices that it seems to put inside `$buffer`, or inside `$slice` if it declares that.
/// They hold in its `$body` or `$passes`, and after it if it has neither.
pub type Template = (&'static str, &'static [&'static str]);

/// Comparisons with `<`, `<=`, `==` or `!=`, joined by `&&`.
pub const GUARDS: &[Template] = &[
    ("$i `<~<=` $len", &["$i"]),
    ("$i `<~<=~!=` $len", &["$i", "$len - 1 - $i"]),
    ("$i <= $len && $i != `$len~$other`", &["$i"]),
    ("$i + $k `<~<=` $len", &["$i", "$i + $k"]),
    ("$i + $j `<~<=` $len", &["$i", "$j", "$i + $j"]),
    ("`$i < $len && ~`$i + 1 < $len", &["$i", "$i + 1"]),
    ("`$k <= $len && ~`$i < $len - $k", &["$i", "$i + $k"]),
    ("$i `<~<=` $len.saturating_sub($k)", &["$i", "$i + $k"]),
    ("0 `<~<=` $i && $i <= $len", &["$i - 1", "$len - $i"]),
    ("$i != `0~1` && $i < $len", &["$i - 1", "$i"]),
    ("$i - $k < $len", &["$i` - $k~`"]),
    ("`0 <= $signed && ~-1 <= $signed && ~`$signed < ($len as $Signed)", &["$signed as usize"]),
    ("0 <= $signed && $signed + 1 < ($len as $Signed)", &["$signed as usize", "($signed + 1) as usize"]),
    ("($i as $Type) < ($len as $Type)", &["$i", "$i as $Type as usize"]),
    ("($typed as usize) `<~<=` $len", &["$typed as usize"]),
    ("($signed as u32) < ($len as u32)", &["$signed as usize"]),
    ("$i * $k `<~<=` $len", &["$i", "$i * $k"]),
    ("($i << $k) < $len", &["$i", "$i << $k"]),
    ("$i < `$len / $k~$len.div_ceil($k)`", &["$i * $k", "$i * $k + ($k - 1)"]),
    ("$i / $k `<~<=` $len", &["$i / $k"]),
    ("$i `<~<=` $j && $j <= $len", &["$i", "$j - 1", "$j - $i - 1", "($i + $j) / 2"]),
    ("$i < $len.`min~max`($other)", &["$i"]),
    ("$other `<=~!=` $len && $i < $other", &["$i"]),
    ("$other `==~!=` $len && $i < $other", &["$i"]),
    ("$i < n.a && $j `<~<=` n.b && n.a * n.b <= $len", &["$i * n.b + $j"]),
    ("`$len~$other` != 0", &["0usize", "$len - 1", "$len / 2", "$value % $len", "$value & ($len - 1)"]),
    ("$size` ~ - 1 `<= $len", &["$below_size", "$len - $size"]),
];

/// Counters are `usize` where they are called `$new`.
pub const LOOPS: &[Template] = &[
    ("for $new in 0usize..`$len~=$len~$other~$len + 1` { $passes }", &["$new", "$len - 1 - $new"]),
    ("for $new in $i..$j { $passes }", &["$new"]),
    ("for $new in $i..=$i + $k { $passes }", &["$new - $i", "$new % $len"]),
    ("for $new in $i.saturating_sub($k)..=$i { $passes }", &["$i - $new", "$new.min($len - 1)"]),
    ("for $new in $value..$len.`min~max`($other) { $passes }", &["$new"]),
    ("for $new in `1usize~0usize`..=$len { $passes }", &["$new - 1", "$len - $new"]),
    ("for $new in 0usize..=$len - 1 { $passes }", &["$new"]),
    ("for $new in 0usize..`$len.saturating_sub($k)~$len - $k` { $passes }", &["$new", "$new + $k"]),
    ("for $new in 0usize..`$len / 2~($len + 1) / 2` { $passes }", &["2 * $new + 1", "$new << 1 | 1"]),
    ("for $new in ($i..`~=`$len).rev() { $passes }", &["$new", "$new - $i"]),
    ("for $new in (`1usize~0usize`..=$len).rev().step_by($k) { $passes }", &["$new - 1"]),
    ("for $new in ($i..`~=`$len).step_by($k) { $passes }", &["$new"]),
    ("for $new in (0usize..$len).step_by(2) { $passes }", &["$new", "$new` & !1~ + 1~ ^ 1`"]),
    ("for $new in (n.thread + $i..$len).step_by($j`.max(1)~`) { $passes }", &["$new"]),
    ("for $new in (0usize..$i).step_by(1 << 30) { $passes }", &["$new >> 30", "$new % $len"]),
    ("for $new in (0usize..$i).take($len`~ + 1`).skip($k) { $passes }", &["$new", "$new - $k"]),
    ("for $name in `0~-1~$signed`..$len as $Signed { $passes }", &["$name as usize"]),
    ("for $name in ($typed..=$typed.saturating_add(3)).rev() { $passes }", &["($name - $typed) as usize"]),
    ("for $name in 0..=($len as $Type) - 1 { $passes }", &["$name as usize"]),
    ("let mut $new = $i;\nwhile $new `<~<=~!=` $len { $passes $new += $k; }", &["$new"]),
    ("let mut $new = $i;\nwhile $new < $len { $passes $new += $j; }", &["$new", "$new - $i"]),
    ("let mut $new = 0usize;\nwhile $new < $len { $new += 1;\n$passes }", &["$new` - 1~`"]),
    ("let mut $new = $i;\nwhile $new + $k <= $len { $passes $new += $k; }", &["$new", "$new + $k - 1"]),
    ("let mut $new = $len`~ + 1`;\nwhile $new > 0 { $new -= `1~2`;\n$passes }", &["$new"]),
    ("let mut $new = $len - 1;\nwhile $new `< $len~<= $len~> 0` { $passes $new -= $k; }", &["$new"]),
    ("let mut $new = 1usize;\nwhile $new `<~<=` $len { $passes $new *= 2; }", &["$new", "$new - 1"]),
    ("let mut $new = $i;\nwhile $new != 0 { $passes $new >>= 7; }", &["$new % $len"]),
    (
        "let mut $name = $len as $Signed - 1;\nwhile $name >= `0~-1` { $passes $name -= 1; }",
        &["$name as usize"],
    ),
    ("let mut $name = $typed;\nwhile $name < ($len as $Type) { $passes $name += 100; }", &["$name as usize"]),
    ("let mut $new = 0usize;\nloop { $passes $new += 1;\nif $new `>=~>~==` $len { break; } }", &["$new"]),
    ("let mut $new = $at;\nfor _ in 0..$size { $passes $new = $buffer[$new] as usize; }", &["$new"]),
    ("let mut $new = $at;\nwhile $new != 0 { $passes $new = $buffer[$new] as usize` / 2~`; }", &["$new"]),
    ("let mut $new = 0usize;\nfor _ in 0..$size { $passes $new += $k; }", &["$new"]),
    (
        "let mut $new = 0usize;\nfor _ in 0..$len { if $condition { $new += `1~2`; continue; }\n$passes }",
        &["$new"],
    ),
    (
        "let mut $new = 0usize;\nfor _ in 0..n.byte { $passes $new = ($new + $k) % `$len~($len + 1)`; }",
        &["$new"],
    ),
    ("let mut $new = 0usize;\nfor $name in 0..$len { $passes $new = $name`~ + 2`; }", &["$new"]),
    (
        "let mut $name = (0usize, $len);\nwhile $name.0 `<~<=` $name.1 { let $new = ($name.0 + $name.1) / 2;\n\
         $passes if $buffer[$new] < n.word { $name.0 = $new + 1; } else { $name.1 = $new; } }",
        &["$new"],
    ),
];

/// These borrow `$buffer`, so it is one that nothing writes to.
pub const BORROWS: &[Template] = &[
    ("for ($new, _) in $buffer.iter().enumerate().rev() { $passes }", &["$new`~ + 1`"]),
    (
        "for ($new, $name) in $buffer.iter().skip($i).enumerate() { $passes }",
        &["$new + $i", "*$name as usize"],
    ),
    ("for ($new, $name) in (`0usize~1usize`..$other).zip($buffer) { $passes }", &["$new", "*$name as usize"]),
    ("for ($new, _) in $buffer.iter().zip(x.iter().rev()).enumerate() { $passes }", &["$new"]),
    ("for &$name in $buffer { let $new = $name as usize;\n$passes }", &["$new", "$buffer[$new] as usize"]),
    ("for $slice in $buffer.windows($size) { $passes }", &["$below_size", "($size` - 1~`) as usize"]),
    ("for $slice in $buffer.chunks_exact($i`.max(1)~`) { $passes }", &["0usize", "$i` - 1~`"]),
    ("let $new = $at;\nlet $slice = &$buffer[$new..];", &["0usize", "$len - $new` - 1~`"]),
    ("let $new = $at;\nlet $slice = &$buffer[..`=~`$new];", &["$new", "$new / 2"]),
    ("let $slice = &$buffer[$i..$i + $size];", &["$below_size"]),
    ("let $slice = &$buffer[$i`.min($len)~`..$j.max($i).min($len)];", &[]),
    ("let $slice = $buffer.split_at($len / 2).`1~0`;", &["($len - 1) / 2"]),
    (
        "let $slice = if $condition { $buffer } else { &$buffer[$len / 2..] };",
        &["$len.saturating_sub(1) / 2"],
    ),
    (
        "let mut $slice = $buffer;\nwhile $slice.len() > `1~0` { $passes $slice = &$slice[$k..]; }",
        &["1usize"],
    ),
    ("if let Some($new) = $buffer.iter().position(|&word| word > n.word) { $body }", &["$new`~ + 1~ - 1`"]),
];

/// Indices that come out of an `Option`, or from two branches.
pub const JOINS: &[Template] = &[
    ("let $new = $len.checked_sub(`1~0~$i`)?;", &["$new"]),
    ("if let Some($new) = $len.checked_sub($k) { $body }", &["$new", "$new + $k` - 1~`"]),
    ("let Some($new) = $i.checked_add($k).filter(|&sum| sum `<~<=` $len) else { $exit };", &["$new", "$i"]),
    ("if let Some($new) = $i.checked_mul($j) && $new < $len { $body }", &["$new", "$i"]),
    ("let $name = ($i `<~<=` $len).then_some($i);\nif let Some($new) = $name { $body }", &["$new"]),
    ("let $new = $i.checked_rem($len).unwrap_or(`0~$j`);", &["$new"]),
    ("if $buffer.get($i).`is_some~is_none`() { $body }", &["$i`~ + 1`"]),
    ("let $new = *$buffer.get($i)? as usize;", &["$i", "$new"]),
    ("let $new = if $condition { $at } else { `$second_at~$value` };", &["$new"]),
    ("let mut $new = $value;\nif $new `>=~>` $len { $new = `0~$len - 1~$new - $len`; }", &["$new"]),
    ("let mut $new = $i;\nif $new >= $len { $exit }\nif $condition { $new `/= 2~+= 1~-= 1`; }", &["$new"]),
    ("let $new = match $i { 0 => $at, 1..=7 => $i` - 1~`, _ => $second_at };", &["$new"]),
    (
        "let $name = if $condition { Ok($at) } else { Err($value) };\nif let `Ok~Err`($new) = $name { $body }",
        &["$new"],
    ),
    (
        "let mut $name = None::<usize>;\nfor at in 0..$len { pass(); if $buffer[at] < n.word { $name = Some(at`~ + 1`); } }\n\
         let $new = $name`?~.unwrap_or($len)~.unwrap()`;",
        &["$new"],
    ),
];

pub const LOADS: &[&str] = &[
    "hash = hash * 31 + $buffer[$at] as u64;",
    "hash = hash * 31 + $buffer[$at] as u64;",
    "hash += ($buffer[$at] ^ $buffer[$second_at]) as u64;",
    "hash += $buffer[$at] as u64 + $value as u64;",
    "hash += $any[$buffer[$at] as usize`% 7~`] as u64;",
    "hash += (n.word / ($buffer[$at]`| 1~`)) as u64;",
    "if $condition { hash ^= $buffer[$at] as u64; }",
    "if $buffer[$at] > n.word { $exit }",
];

pub const STORES: &[&str] = &[
    "$buffer[$at] = hash as u32 % 11;",
    "$buffer[$at] += $any[$value % $size];",
    "$buffer[$at] = $value as u32;",
    "let $name = [$at, $second_at];\n$buffer.swap($name[0], $name[1]);",
];

/// Stores that say how far a function came. They are mostly free of checks that could fail.
pub const MARKS: &[&str] = &[
    "if let Some(slot) = out.get_mut($k) { *slot += 1 + hash as u32; }",
    "if $i < out.len() { out[$i] = hash as u32; }",
    "if !out.is_empty() { out[0] += 1; }",
    "for (slot, &word) in out.iter_mut().zip(x) { *slot += x[word as usize` % x.len()~`]; }",
];

/// An index that is brought inside `$buffer` on the spot.
pub const CONFINED: &[&str] = &[
    "$value % `$len~($len + 1)~$other`",
    "$value.min(`$len.saturating_sub(1)~$len - 1~$len`)",
    "$value & `($len - 1)~$len`",
    "`$signed.rem_euclid($len as $Signed)~($signed % $len as $Signed)` as usize",
    "$signed`.max(0)~`.min($len as $Signed - 1) as usize",
    "($value as u32 % $len as u32) as usize",
    "(n.word as u64 * ($len as u64) >> `32~31`) as usize",
    "$len - `1 - ~`$value % $len",
    "if $i `<~<=` $len { $i } else { $len / 2 }",
];

/// Changes to an index `$known` that is inside `$buffer`.
pub const NUDGES: &[&str] = &[
    "$known `/ 2~* 2~+ 1~- 1`",
    "$known `& $value~| 1~^ 1~^ $i`",
    "$known`.saturating_sub($i)~ - $i`",
    "$known.`min~max`($value)",
    "$known `>>~<<` $k",
    "$known % $size",
    "$known as $Type as usize",
    "$len - $known` - 1~`",
    "($known + $i) - `$i~$j`",
    "($known + (1 << 32))` as u32 as usize~`",
];
