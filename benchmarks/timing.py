"""Timing and printing."""

import time


def best_of(work, seconds=0.25):
    """The shortest of at least three runs, after one to warm up."""
    work()
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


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
