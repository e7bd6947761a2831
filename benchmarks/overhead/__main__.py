"""Measures the runner's own cost. Run it from the checkout, on a quiet machine with Docker:

python -m benchmarks.overhead [--harbor PATH] [PART...]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.overhead import cold, context, real_agent, scaling, shortcut, start_up, trivial
from benchmarks.overhead.measuring import Setting

PARTS = {
    module.__name__.rpartition(".")[2]: module.measure
    for module in (trivial, real_agent, context, start_up, cold, shortcut, scaling)
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--harbor", help="Harbor's program, to run side by side")
parser.add_argument("--rounds", type=int, default=3, help="timed rounds, after one to warm up")
arguments = parser.parse_args()
if unknown := {*arguments.parts} - {*PARTS}:
    parser.error(f"no such part: {', '.join(unknown)}")

missed = False
print("| Measure | Result | Target |\n| --- | --- | --- |")
with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "home").mkdir()
    setting = Setting(Path(scratch), arguments.rounds, arguments.harbor)
    for part in arguments.parts or PARTS:
        for what, figures, target, met in PARTS[part](setting):
            print(f"| {what} | {figures} | {target}{'' if met else ', **missed**'} |", flush=True)
            missed |= not met
sys.exit(missed)
