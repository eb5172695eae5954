"""The `cudaop` command of the wheel."""

import os
import sys

from ._tool import BUNDLED_TOOL


def main() -> None:
    if not os.path.exists(BUNDLED_TOOL):
        sys.exit(f"error: {BUNDLED_TOOL} is missing\nfix: install CudaOp's wheel again")
    os.execv(BUNDLED_TOOL, ["cudaop", *sys.argv[1:]])


if __name__ == "__main__":
    main()
