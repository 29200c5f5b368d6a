"""The script behind `make export-tflite`. It takes the options of `uatr export`."""

import sys

from uatr.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
