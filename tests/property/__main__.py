"""Edits generated programs at random, and checks every link by `reweld verify`, the oracle and GNU ld's program."""

import argparse
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.property.sequence import Sequence, Violation
from tests.property.toolchain import Toolchain


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.property", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed; the others follow on")
    parser.add_argument("--programs", type=int, default=1)
    parser.add_argument("--steps", type=int, default=100, help="links of each program")
    parser.add_argument("--together", type=int, default=1, help="edits in each step")
    parser.add_argument("--skip-last-link", action="store_true",
                        help="keep the directory ready for `reweld @link.rsp`, to run that in a debugger")
    parser.add_argument("--aarch64", action="store_true", help="cross-compile, and run the programs under qemu")
    parser.add_argument("--gap", action="store_true", help="with --aarch64: put 129 MiB of code between the objects")
    options = parser.parse_args()
    reweld = Path(os.environ.get("REWELD", "build/reweld")).absolute()

    outcomes: Counter[str] = Counter()
    failures = 0
    for seed in range(options.seed, options.seed + options.programs):
        directory = Path(tempfile.mkdtemp(prefix=f"reweld-property-{seed}-"))
        toolchain = Toolchain.for_seed(seed)
        if options.aarch64:
            toolchain = toolchain.for_aarch64(seed, options.gap)
        sequence = Sequence(reweld, directory, seed, toolchain)
        try:
            sequence.run(options.steps, options.skip_last_link, options.together)
            if options.skip_last_link:
                print(directory)
            else:
                shutil.rmtree(directory)
        except Violation as violation:
            failures += 1
            print(f"seed {seed}, step {sequence.step} ({sequence.edit_name}): {violation}\n  {sequence.toolchain}\n"
                  f"  kept in {directory}; repeat with --seed {seed} --steps {sequence.step}"
                  f" --together {options.together}", flush=True)
        for outcome, count in sequence.outcomes.items():
            outcomes[re.sub(r"\b\d+\b", "N", outcome)] += count

    total = sum(outcomes.values())
    for outcome, count in outcomes.most_common():
        print(f"{count:7} {count / total:7.2%}  {outcome}")
    print(f"{total} links checked; {failures} of {options.programs} programs failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
