"""The script behind `make paper`: `uatr compare` on the paper's plan, into runs/paper."""

import sys
from pathlib import Path

from uatr.cli import main

if __name__ == "__main__":
    sys.exit(
        main(["compare", "--run=runs/paper", f"--plan={Path(__file__).with_name('paper-vtuad.toml')}", *sys.argv[1:]])
    )
