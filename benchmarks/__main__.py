"""Each benchmark module has `measure(quick)`, which returns its figures."""

import argparse
import json
import pkgutil
from importlib import import_module
from pathlib import Path

names = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if not m.name.startswith("_")]
parser = argparse.ArgumentParser(prog="scripts/bench")
parser.add_argument("name", choices=names)
parser.add_argument("--json", action="store_true", help="print one JSON object")
parser.add_argument("--quick", action="store_true", help="a smaller run, under 40 seconds")

if __name__ == "__main__":
    arguments = parser.parse_args()
    figures = import_module(f"benchmarks.{arguments.name}").measure(arguments.quick)
    if arguments.json:
        print(json.dumps(figures))
    else:
        print("\n".join(f"{name}: {value}" for name, value in figures.items()))
