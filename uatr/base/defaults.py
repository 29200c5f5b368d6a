"""Where things go when a command does not say."""

from pathlib import Path

DEFAULT_RUN = Path("runs/default")
DEMO_RUN = Path("runs/demo")
DEFAULT_MODEL = DEFAULT_RUN / "model.tflite"
FULL_SCALE_RANGE_DB = (60, 260)
"""What `--full-scale-db` may be. A sensitivity, which is negative, lies outside it."""
