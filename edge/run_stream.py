"""The runner. It takes the options of `uatr stream`, and needs only a clone and edge/requirements.txt."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

CLONE = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    # Make installs into the clone's .venv, which the `python` that a user then types need not be.
    python = CLONE / ".venv/bin/python"
    has_interpreter = find_spec("ai_edge_litert") or find_spec("tflite_runtime")
    if not has_interpreter and python.exists() and Path(sys.prefix).resolve() != python.parents[1].resolve():
        os.execv(python, [str(python), *sys.argv])
    sys.path.insert(0, str(CLONE))
    from uatr.cli import main

    sys.exit(main(["stream", *sys.argv[1:]]))
