"""The runner. It takes the options of `uatr stream`, and needs only a clone and edge/requirements.txt."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from uatr.cli import main

    sys.exit(main(["stream", *sys.argv[1:]]))
