//! The Levenshtein distance of each pair of short words, with one row of the table in a thread's own array.

use super::prelude::*;

const LONGEST_WORD: usize = 32;

/// Word `i` is the text from `starts[i]` to `starts[i + 1]`. Pair `i` is words `2 * i` and `2 * i + 1`.
#[kernel]
fn edit_distance(text: &[u8], starts: &[u32], distances: &mut [u32]) {
    let pair = ABSOLUTE_POS;
    if pair >= distances.len() {
        return;
    }
    let source = &text[starts[2 * pair] as usize..starts[2 * pair + 1] as usize];
    let target = &text[starts[2 * pair + 1] as usize..starts[2 * pair + 2] as usize];
    let mut row: [u32; LONGEST_WORD + 1] = std::array::from_fn(|j| j as u32);
    for (i, &from) in source.iter().enumerate() {
        let mut diagonal = row[0];
        row[0] = i as u32 + 1;
        for (j, &to) in target.iter().enumerate() {
            let substituted = diagonal + (from != to) as u32;
            diagonal = row[j + 1];
            row[j + 1] = substituted.min(diagonal + 1).min(row[j] + 1);
        }
    }
    distances[pair] = row[target.len()];
}

/// The same distance from the whole table.
fn host_distance(source: &[u8], target: &[u8]) -> usize {
    let mut table = vec![vec![0; target.len() + 1]; source.len() + 1];
    for i in 0..=source.len() {
        for j in 0..=target.len() {
            table[i][j] = if i == 0 || j == 0 {
                i + j
            } else if source[i - 1] == target[j - 1] {
                table[i - 1][j - 1]
            } else {
                1 + table[i - 1][j - 1].min(table[i - 1][j]).min(table[i][j - 1])
            };
        }
    }
    table[source.len()][target.len()]
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let pairs = bench.size(400_000, 140);
    let mut rng = random::seeded();
    let mut starts = vec![0];
    let mut end = 0;
    for len in random::values(&mut rng, 2 * pairs, |rng| rng.u32(4..=LONGEST_WORD as u32)) {
        end += len;
        starts.push(end);
    }
    let text = random::values(&mut rng, end as usize, |rng| b"ACGT"[usize::from(rng.u8(..4))]);
    let word = |at: usize| &text[starts[at] as usize..starts[at + 1] as usize];
    let device_text = bench.upload(&text)?;
    let device_starts = bench.upload(&starts)?;
    bench.run(Problem {
        shape: Shape::covering(pairs, 128),
        output_len: pairs,
        ours: ours!(edit_distance(&device_text, &device_starts)),
        cuda: Cuda::new(
            include_str!("edit_distance.cu"),
            &[device_text.address(), device_starts.address(), pairs as u64],
        ),
        expected: &|pair| host_distance(word(2 * pair), word(2 * pair + 1)) as u32,
    })
}
