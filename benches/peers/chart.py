"""Draws the large cases' times over the floor as an SVG.

usage: chart.py CASES RESULT.tsv... > chart.svg
"""
import math
import sys

from table import LAUNCH_US, read

COLOURS = {"warpwright": "#0b6e4f", "torch": "#d1495b", "cub": "#3d5a98"}
NAMES = {"warpwright": "Warpwright", "torch": "PyTorch", "cub": "CUB"}
LEFT, DOUBLING, ROW, TOP, DOUBLINGS = 170, 100, 13, 44, 5

cases, floor, times = read(sys.argv[1], sys.argv[2:])
large = [name for name in cases if floor[name] > LAUNCH_US]
width, height = LEFT + DOUBLING * DOUBLINGS + 40, TOP + ROW * len(large) + 10


def x_of(ratio):
    return LEFT + 12 + DOUBLING * min(math.log2(ratio), DOUBLINGS)


print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="10">')
print(f'<rect width="{width}" height="{height}" fill="white"/><text x="4" y="14">Time over the floor</text>')
for place, (peer, colour) in enumerate(COLOURS.items()):
    print(f'<circle cx="{LEFT + 12 + 90 * place}" cy="11" r="4" fill="{colour}"/><text x="{LEFT + 20 + 90 * place}" y="14">{NAMES[peer]}</text>')
for power in range(DOUBLINGS + 1):
    x, more = x_of(2**power), " or more" * (power == DOUBLINGS)
    print(f'<path d="M{x} {TOP - 8}V{height - 6}" stroke="#ccc"/><text x="{x}" y="{TOP - 12}" text-anchor="middle">{2**power}×{more}</text>')
for row, name in enumerate(large):
    y = TOP + ROW * row
    dots = (f'<circle cx="{x_of(times[peer][name] / floor[name]):.0f}" cy="{y}" r="3.5" fill="{colour}" opacity="0.85"/>'
            for peer, colour in reversed(COLOURS.items()) if name in times[peer])
    print(f'<text x="{LEFT - 8}" y="{y + 3}" text-anchor="end">{name}</text>', *dots, sep="")
print("</svg>")
