"""The script behind `make evaluate`. It takes the options of `uatr evaluate`."""

import sys

from uatr.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
