"""Measures bifmech beside its peers and prints Markdown tables: python benchmarks/run.py [PART ...] [--seed N]."""

import argparse
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # ratios are per core


def main():
    import commands
    import kernels
    import planning
    import populations
    import shapes

    parts = {"kernels": kernels.main, "planning": planning.main, "commands": commands.main, "scale": commands.scale}
    parts["shapes"] = shapes.main
    parts["populations"] = populations.main
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; default: all")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.seed)


if __name__ == "__main__":
    main()
