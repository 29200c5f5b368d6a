"""TensorFlow and Keras, set up for this machine and loaded without their banners."""

import logging
import os
import platform

from uatr.base.quiet import quiet

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
if platform.machine() == "x86_64":  # TensorFlow turns this on for recent Intel processors only, but AMD's gain too
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ["KERAS_BACKEND"] = "tensorflow"

with quiet():
    import keras
    import tensorflow as tf
    from tensorflow.lite.python import schema_py_generated as tflite_schema
    from tensorflow.lite.tools import flatbuffer_utils

    tf.config.list_physical_devices()
__all__ = ["flatbuffer_utils", "keras", "tf", "tflite_schema"]

for _name in ("tensorflow", "absl"):
    logging.getLogger(_name).setLevel(logging.ERROR)
