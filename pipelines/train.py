"""The script behind `make train`. It takes the options of `uatr train`."""

import sys

from uatr.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
