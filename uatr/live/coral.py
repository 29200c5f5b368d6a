"""Using an Edge TPU only after a throw-away process has survived it.

A libedgetpu that does not match the interpreter crashes the process instead of raising an error.
"""

import logging
import subprocess
import sys

from uatr.base.errors import UatrError
from uatr.live.children import start_module
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelFile
from uatr.runtime.self_test import check_self_test

log = logging.getLogger(__name__)
_TRIAL_S = 45
# The one operation into which the compiler folds all that it maps to the Edge TPU.
EDGE_TPU_OPERATION = b"edgetpu-custom-op"


def edge_tpu_works(name: str, model: ModelFile) -> bool:
    if model.edge_tpu_network is None:
        problem = "the model was not compiled for it (export with --edgetpu)"
    elif EDGE_TPU_OPERATION not in model.edge_tpu_network:
        problem = "the compiler mapped none of the model's operations to it"
    else:
        with start_module(__name__, name, stdout=subprocess.PIPE) as trial:
            try:
                problem = trial.communicate(timeout=_TRIAL_S)[0].decode(errors="replace").strip()
            except subprocess.TimeoutExpired:
                trial.kill()
                problem = "its trial hung"
        if trial.returncode == 0:
            log.info("Running on the Edge TPU.")
            return True
    log.warning("Falling back from the Edge TPU to the CPU: %s.", problem or "its library crashed in a trial")
    return False


if __name__ == "__main__":
    try:
        check_self_test(Classifier(sys.argv[1], edge_tpu=True))
    except (OSError, ValueError, RuntimeError, UatrError) as error:
        print(str(error).splitlines()[0].rstrip("."))
        sys.exit(1)
