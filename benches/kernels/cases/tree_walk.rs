//! Counts the points near each query, by a walk with a small stack through a tree of bounding boxes.

use super::prelude::*;
use crate::vector::{Vec3, Vec4};

const LEAF_POINTS: usize = 4;
const STACK: usize = 32;

/// A leaf has `count` points from `first` on. Any other node has none, and its children are `first` and the next.
#[device]
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
struct Node {
    low: Vec3,
    first: u32,
    high: Vec3,
    count: u32,
}

#[device]
impl Node {
    fn squared_distance(&self, point: Vec3) -> f32 {
        let gap = |low: f32, high: f32, at: f32| (low - at).max(at - high).max(0.0);
        let gaps = Vec3::new(
            gap(self.low.x, self.high.x, point.x),
            gap(self.low.y, self.high.y, point.y),
            gap(self.low.z, self.high.z, point.z),
        );
        gaps.dot(gaps)
    }
}

/// A query's `w` is the square of its radius.
#[device]
fn reaches(query: Vec4, point: Vec4) -> bool {
    let offset = point.xyz() - query.xyz();
    offset.dot(offset) <= query.w
}

#[kernel]
fn tree_walk(nodes: &[Node], points: &[Vec4], queries: &[Vec4], counts: &mut [u32]) {
    let Some(&query) = queries.get(ABSOLUTE_POS) else { return };
    let mut stack = [0u32; STACK];
    let mut depth = 1;
    let mut count = 0;
    while depth > 0 {
        depth -= 1;
        let node = nodes[stack[depth] as usize];
        if node.squared_distance(query.xyz()) > query.w {
            continue;
        }
        if node.count == 0 {
            stack[depth] = node.first;
            stack[depth + 1] = node.first + 1;
            depth += 2;
        } else {
            for &point in &points[node.first as usize..][..node.count as usize] {
                count += reaches(query, point) as u32;
            }
        }
    }
    counts[ABSOLUTE_POS] = count;
}

/// Makes `nodes[at]` the root of `points`, which start at `first`. It halves them along each axis in turn.
fn build(nodes: &mut Vec<Node>, at: usize, points: &mut [Vec4], first: usize, axis: usize) {
    let corner = |extreme: fn(f32, f32) -> f32| {
        let positions = points.iter().map(|point| point.xyz());
        positions.reduce(|a, b| Vec3::new(extreme(a.x, b.x), extreme(a.y, b.y), extreme(a.z, b.z))).unwrap()
    };
    let leaf = Node {
        low: corner(f32::min),
        first: first as u32,
        high: corner(f32::max),
        count: points.len() as u32,
    };
    if points.len() <= LEAF_POINTS {
        nodes[at] = leaf;
        return;
    }
    let children = nodes.len();
    nodes[at] = Node { first: children as u32, count: 0, ..leaf };
    nodes.extend([Node::default(); 2]);
    let half = points.len() / 2;
    let key = |point: &Vec4| [point.x, point.y, point.z][axis];
    points.select_nth_unstable_by(half, |a, b| key(a).total_cmp(&key(b)));
    let (lower, upper) = points.split_at_mut(half);
    build(nodes, children, lower, first, (axis + 1) % 3);
    build(nodes, children + 1, upper, first + half, (axis + 1) % 3);
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let [point_count, len] = bench.size([200_000, 1 << 20], [100, 300]);
    let mut rng = random::seeded();
    let mut points = random::values(&mut rng, point_count, random::point);
    let mut nodes = vec![Node::default()];
    build(&mut nodes, 0, &mut points, 0, 0);
    // A ball of this radius holds about eight points.
    let radius = (2.0 / point_count as f32).cbrt();
    let queries = random::values(&mut rng, len, |rng| random::point(rng).xyz().extend(radius * radius));
    let device_nodes = bench.upload(&nodes)?;
    let device_points = bench.upload(&points)?;
    let device_queries = bench.upload(&queries)?;
    bench.run(Problem {
        shape: Shape::covering(len, 128),
        output_len: len,
        ours: ours!(tree_walk(&device_nodes, &device_points, &device_queries)),
        cuda: Cuda::new(
            include_str!("tree_walk.cu"),
            &[device_nodes.address(), device_points.address(), device_queries.address(), len as u64],
        ),
        expected: &|at| points.iter().filter(|&&point| reaches(queries[at], point)).count() as u32,
    })
}
