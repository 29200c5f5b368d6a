import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

import dataclasses
import fcntl
import shutil

import pytest
from support import QUICK, uatr, write_text

from uatr.runtime.model_file import ModelFile
from uatr.simulation.demo import write_data_set

AWKWARD_NAMES = ("background", "=SUM(1;2)", "a/+#$*,é\tb", "../..\\x", "<script>alert(1)</script>")


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """Build a folder once, for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent

    def built(name, build):
        with (base / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (base / f"{name}.done").exists():
                build(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return built


@pytest.fixture(scope="session")
def demo(once):
    """The demo's run folder, which tests must not change."""
    return once("demo", lambda folder: uatr("demo", "--run", folder))


@pytest.fixture(scope="session")
def model(demo):
    return demo / "model.tflite"


@pytest.fixture(scope="session")
def awkward_model(model, tmp_path_factory):
    """The same network, with class names that would be code anywhere that they are not kept as text."""
    file, path = ModelFile.read(model), tmp_path_factory.mktemp("awkward") / "model.tflite"
    path.write_bytes(ModelFile(file.network, dataclasses.replace(file.card, labels=AWKWARD_NAMES)).to_bytes())
    return path


@pytest.fixture(scope="session")
def small_set(once):
    return once("small_set", lambda folder: write_data_set(folder, vessels=3, passages=1, seconds=12))


@pytest.fixture
def quick_run(small_set, tmp_path):
    """A run with features, on its own copy of the data, whose recipe trains in a moment."""
    shutil.copytree(small_set, tmp_path / "data")
    recipe = write_text(tmp_path / "recipe.toml", QUICK)
    uatr("features", tmp_path / "data", "--recipe", recipe, "--run", tmp_path / "run", "--jobs", 1)
    return tmp_path / "run"


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline)
