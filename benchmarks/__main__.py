"""Print the speed table. The groups `canvas` and `window` need a display, or xvfb-run."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.isolation import call_in_new_process
from benchmarks.table import HEADER, print_group
from core.errors import InputError
from core.runtime.openmp import limit_spin_waiting

# Each key is a module with `measure_rows(scene_path, device)`, and is imported only if selected.
GROUPS = {
    "engine": "Partial views, draft and standard",
    "process": "`complete` as a whole process",
    "video": "Video frames",
    "paper": "The paper's optimizer",
    "scaling": "More and larger cameras",
    "contention": "A run beside busy processes",
    "validation": "Scan validation",
    "scan": "A 5,000-frame scan",
    "canvas": "Drawing 2 million points",
    "window": "Starting, and the GUI thread's stalls",
    "exporting": "Exporting, saving and comparing",
    "generating": "Dataset generation and video",
    "interaction": "Background jobs of the window, and `evaluate`",
}


def main() -> int:
    limit_spin_waiting(os.environ)
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("scene", type=Path, metavar="SCENE", help="a real scan")
    parser.add_argument("--only", metavar="GROUP,...", default=",".join(GROUPS), help="of %(default)s")
    parser.add_argument("--device", metavar="NAME", default="auto", help="auto (default), cpu, cuda, ...")
    args = parser.parse_args()
    names = args.only.split(",")
    if unknown_names := [name for name in names if name not in GROUPS]:
        parser.error(f"there is no group {unknown_names[0]!r}: choose from {', '.join(GROUPS)}")

    exit_status = 0
    print(HEADER)
    for name in names:
        print(f"\n{GROUPS[name]} ({name})", flush=True)
        try:
            call_in_new_process(print_group, name, args.scene.resolve(), args.device)
        except (ImportError, InputError) as error:
            print(f"Not measured: {error}", flush=True)
            exit_status = 1
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
