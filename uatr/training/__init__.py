"""Networks, their input pipeline, fitting and conversion. Importing this loads TensorFlow, without its banners."""

import logging
import os
import platform

from uatr.quiet import quiet

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
if platform.machine() == "x86_64":  # TensorFlow turns this on for recent Intel processors only, but AMD's gain too
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ["KERAS_BACKEND"] = "tensorflow"

with quiet():
    import tensorflow as tf

    tf.config.list_physical_devices()
for _name in ("tensorflow", "absl"):
    logging.getLogger(_name).setLevel(logging.ERROR)
