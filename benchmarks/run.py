"""Measures bifmech beside its peers and prints Markdown tables: python benchmarks/run.py [PART ...] [--seed N]."""

import argparse
import os
from importlib import import_module

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # ratios are per core

PARTS = ("kernels", "populations", "planning", "evolving", "shapes", "calibrating", "commands", "scale")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--psa", metavar="FILE", help="measured series for calibrating: Patient, Days, Abi and PSA")
    options = parser.parse_args()
    for name in options.parts or PARTS:
        further = {"psa": options.psa} if name == "calibrating" else {}
        import_module(name).main(options.seed, **further)


if __name__ == "__main__":
    main()
