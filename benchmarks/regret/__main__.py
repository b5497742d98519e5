"""Measure LatentUCB, and print the tables of docs/choosing.md.

Real tables are included if the environment variable FASTROLF_DATA names their folder.
"""

import argparse
import os
from pathlib import Path

from benchmarks.regret import audits, report, uneven, unseen
from benchmarks.regret.cases import cases

PARTS = ("compare", "lock-in", "uneven", "coverage", "unseen")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.regret", description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="default: all of them")
    parser.add_argument("--match", default="", help="only cases with this in their group or title")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out/regret"),
        help="keeps finished runs, with a folder for each policy: delete one to run it again",
    )
    options = parser.parse_args()
    data = os.environ.get("FASTROLF_DATA")
    if data and not Path(data).is_dir():
        parser.error(f"FASTROLF_DATA is {data!r}, which is not a folder")
    if not data:
        print("FASTROLF_DATA is not set, so the real tables are left out.\n")
    every = cases(Path(data) if data else None)
    chosen = [case for case in every if options.match in f"{case.group} {case.title}"]
    if not chosen:
        parser.error(f"no case has {options.match!r} in its group or title")
    parts = {
        "compare": lambda: report.compare(chosen, options.out),
        "lock-in": audits.lock_in,
        "uneven": uneven.measure,
        "coverage": lambda: audits.coverage(chosen),
        "unseen": lambda: unseen.measure(options.out),
    }
    for part in options.part or PARTS:
        print(f"## {part}\n\n{parts[part]()}", flush=True)


if __name__ == "__main__":
    main()
