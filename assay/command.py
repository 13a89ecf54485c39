"""The `assay` command. Run as a file, this is the engine that `assay.evaluate` starts."""

import atexit
import gc
import os
import sys
from pathlib import Path


def _find_own_packages() -> None:
    above = Path(__file__).resolve().parent.parent
    installed = above / "assay_files"
    sys.path.insert(0, str(installed if installed.is_dir() else above))


def main() -> None:
    """Run the command line."""
    _find_own_packages()
    # Imports leave next to no garbage, and looking for it is a fifth of a short command's time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)

    from cli.main import app

    app(prog_name="assay")


def _serve_a_caller() -> None:
    # The caller's PYTHONPATH may hold other versions of our libraries.
    theirs = {str(Path(entry).absolute()) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry}
    sys.path.sort(key=theirs.__contains__)
    _find_own_packages()
    # Last, for an interpreter that has Assay's libraries but not this package.
    sys.path.append(str(Path(__file__).resolve().parent.parent))

    from cli.library import serve

    serve()


if __name__ == "__main__":
    _serve_a_caller()
