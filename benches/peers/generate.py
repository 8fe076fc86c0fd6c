"""Prints cases that nobody chose.

usage: generate.py SEED COUNT
Every op and type, ranks 1 to 6, round, odd and prime extents, permuted and offset views, and from a thousand
elements to a billion, evenly on a logarithmic scale.
"""
import math
import random
import sys

FLOATS = ["f16", "bf16", "f32", "f64"]
TYPES = FLOATS + ["u8", "i32", "i64"]
ON_FLOATS = ["exp", "gelu", "swiglu", "mean", "var", "sqdist", "softmax"]
ON_ALL = ["neg", "add", "cast", "contiguous", "sum", "max", "argmax", "cumsum", "cummax", "gather", "index_select",
          "scatter_add", "index_add", "sort", "topk", "compact", "histogram"]
# The host's reference, or the peer's scratch memory, holds all elements of these.
FEWER = dict(sort=8, topk=8, compact=7.7, histogram=7.7, scatter_add=8.3, index_add=8.3, gather=8.5, cummax=8.7)


def extent(rng, size):
    n = max(2, round(size))
    kind = rng.choice(["round", "odd", "prime", "any"])
    if kind == "round":
        return 2 ** round(math.log2(n))
    n |= kind != "any"
    while kind == "prime" and any(n % d == 0 for d in range(3, math.isqrt(n) + 1, 2)):
        n += 2
    return n


def shape_of(rng, elements, rank):
    weights = [rng.expovariate(1) for _ in range(rank)]
    order = sorted(range(rank), key=weights.__getitem__)
    shape = [0] * rank
    for place, axis in enumerate(order):
        shape[axis] = extent(rng, elements ** (weights[axis] / sum(weights[a] for a in order[place:])))
        elements = max(1, elements / shape[axis])
    return shape


def case(rng, name):
    op = rng.choice(ON_FLOATS + ON_ALL)
    dtype, rank = rng.choice(FLOATS if op in ON_FLOATS else TYPES), rng.randint(1, 6)
    shape = base = shape_of(rng, 10 ** rng.uniform(3, FEWER.get(op, 9)), rank)
    view = rng.choice(["p", "s"] if op == "contiguous" else ["-", "-", "p", "s"])
    if view == "p":
        order = rng.sample(range(rank), rank)
        view, shape = "p:" + ",".join(map(str, order)), [base[axis] for axis in order]
    elif view == "s":
        skipped = rng.randint(1, 3)
        view, base = f"s:{skipped}", [base[0] + skipped] + base[1:]
        if math.prod(base) > 1.5e9:
            view, base = "-", shape
    axis, text = rng.randrange(rank), lambda shape: "x".join(map(str, shape))
    picks = extent(rng, shape[axis] * 2 ** rng.uniform(-3, 1))
    if op == "add":
        arg = text([length if rng.random() < 0.6 else 1 for length in shape])
    elif op in ("sum", "max", "mean", "var", "sqdist"):
        arg = ",".join(str(a) for a in range(rank) if a == axis or rng.random() < 0.3)
    elif op in ("gather", "scatter_add"):
        arg = f"{axis}:{text(shape[:axis] + [picks] + shape[axis + 1:])}"
    else:
        arg = dict(cast=rng.choice([other for other in TYPES if other != dtype]), index_select=f"{axis}:{picks}", index_add=f"{axis}:{picks}",
                   topk=f"{axis}:{int(min(shape[axis], 1000) ** rng.random())}", histogram=256 if dtype == "u8" else extent(rng, 4096 ** rng.random()),
                   argmax=axis, cumsum=axis, cummax=axis, softmax=axis, sort=axis).get(op, "-")
    return f"{name} {op} {dtype} {text(base)} {view} {arg}"


if __name__ == "__main__":
    seed, count = map(int, sys.argv[1:])
    generator = random.Random(seed)
    for number in range(count):
        print(case(generator, f"r{seed}_{number}"))
