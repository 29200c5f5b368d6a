"""Where things go when a command does not say."""

from pathlib import Path

DEFAULT_RUN = Path("runs/default")
DEMO_RUN = Path("runs/demo")
DEFAULT_MODEL = DEFAULT_RUN / "model.tflite"
