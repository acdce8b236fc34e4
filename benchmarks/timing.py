"""Timing and printing."""

import time

import numpy as np


def best_of(work, seconds=0.25):
    """The shortest of at least three runs, after one to warm up."""
    work()
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def side_by_side(pairs, seconds=0.1):
    """Times (games, 2) of pairs of runs. The sides take turns, so that a busy machine slows both."""
    turns = 4
    return np.array(
        [np.min([[best_of(run, seconds / turns) for run in pair] for _ in range(turns)], 0) for pair in pairs]
    )


def duration(seconds):
    return next(
        f"{seconds / size:.3g} {unit}"
        for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
        if seconds >= size or unit == "ns"
    )


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))
