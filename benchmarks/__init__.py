"""Speed, memory and accuracy, measured against peers in the same run. Nothing here is a test."""

import os

for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[_name] = "1"
