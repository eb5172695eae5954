"""What the tool runs, as a script: TOOL DOWNLOADS PROJECT OUTPUT."""

import os
import signal
import sys
from pathlib import Path


def main() -> int:
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from cudaop._errors import BY_EXIT_STATUS, Error
    from cudaop._matrix.cells import build_matrix

    tool, downloads, project, output = (Path(word).absolute() for word in sys.argv[1:])
    os.environ["CUDAOP_EXECUTABLE"] = str(tool)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        print(build_matrix(project.resolve(), output, tool, downloads))
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return next((key for key, kind in BY_EXIT_STATUS.items() if isinstance(error, kind)), 1)
    except KeyboardInterrupt:
        print("cudaop: interrupted; the same command goes on from here", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
