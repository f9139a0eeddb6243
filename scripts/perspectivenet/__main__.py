"""Entry point of the installed command.

Other packages also use the module names `main`, `core`, `viewer` and `resources`. The wheel therefore nests
them in this package's directory, which only this process prepends to `sys.path`.
"""

import sys
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
IS_WHEEL_INSTALL = (PACKAGE_DIRECTORY / "core").is_dir()
sys.path.insert(0, str(PACKAGE_DIRECTORY if IS_WHEEL_INSTALL else PACKAGE_DIRECTORY.parent.parent))

from main import run_process as main  # noqa: E402

if __name__ == "__main__":
    main()
