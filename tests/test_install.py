"""The package as a stranger gets it: in new environments, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from functools import partial

import pytest
from support import QUICK, ROOT, of_type, read_csv, scene, streamed, write_audio, write_text

pytestmark = pytest.mark.wheel
CONSTRAINTS = ROOT / ".ci/constraints.txt"


def environment(folder, *requirements, unpinned=()):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    install(folder, *requirements, unpinned=unpinned)
    return folder / "bin"


def install(folder, *requirements, unpinned=()):
    pins = [pin for pin in CONSTRAINTS.read_text().splitlines() if pin.partition("==")[0] not in unpinned]
    constraints = write_text(folder / "constraints.txt", "\n".join(pins))
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--constraint", constraints, *requirements], check=True)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of what this checkout would commit."""
    folder = tmp_path_factory.mktemp("source") / "uatr"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"))
    shutil.copy(ROOT / ".gitignore", folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for argv in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "--message=Everything"]):
        subprocess.run([*git, *argv], check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    folder = source.parent
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, source], check=True)
    (built,) = folder.glob("*.whl")
    return built


def run_in(folder, program, *argv):
    """With no PYTHONPATH, which could lead back to the checkout."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run([program, *argv], cwd=folder, env=variables, capture_output=True, text=True)


def test_the_wheel_holds_every_file_of_the_package(source, wheel):
    listed = subprocess.check_output(["git", "ls-files", "uatr"], cwd=source, text=True).splitlines()
    assert {"uatr/survey/review/page.html", "uatr/survey/review/page.js"} <= set(listed)
    with zipfile.ZipFile(wheel) as archive:
        assert set(listed) <= set(archive.namelist())


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_analyze_finds_a_vessel_without_tensorflow_and_reports_it_with_the_extra(origin, source, wheel, tmp_path):
    # Older releases of pip take no URL without a host.
    url = wheel.as_uri() if origin == "wheel" else f"git+file://localhost{source}"
    programs = environment(tmp_path / "env", f"uatr @ {url}")
    write_audio(tmp_path / "audio/20230601T100000.wav", scene(("background", 20), ("tug", 24), ("background", 20)))
    analyze = programs / "uatr", "analyze", "audio", "--output", "out"

    without_extra = run_in(tmp_path, *analyze)
    assert without_extra.returncode == 0, without_extra.stderr
    assert "built-in model" in without_extra.stderr
    assert "[report]" in without_extra.stderr
    assert not (tmp_path / "out/survey.html").exists()
    (passage,) = read_csv(tmp_path / "out/events.csv")
    assert passage["label"] == "vessel"
    assert 20 <= float(passage["peak_s"]) <= 44

    install(tmp_path / "env", f"uatr[report] @ {url}")
    with_extra = run_in(tmp_path, *analyze)
    assert with_extra.returncode == 0, with_extra.stderr
    assert "1 passage " in (tmp_path / "out/survey.html").read_text()
    assert "No module named 'tensorflow'" in run_in(tmp_path, programs / "python", "-c", "import tensorflow").stderr


def test_the_wheel_runs_a_model_without_extras_and_the_main_job_with_them(model, small_set, wheel, tmp_path):
    program, audio = (environment(tmp_path / "env", wheel) / "uatr", write_audio(tmp_path / "a.wav", scene(("tug", 8))))
    run = partial(run_in, tmp_path, program)

    assert json.loads(run("stream", "--model", model, "--input", audio).stdout.splitlines()[0])["label"] == "tug"
    assert 'pip install ".[train]"' in run("features", small_set).stderr
    subprocess.run([program.with_name("python"), "-c", "import paho.mqtt.enums, serial"], check=True)
    install(tmp_path / "env", f"{wheel}[train,outputs]")
    recipe = write_text(tmp_path / "quick.toml", QUICK)
    for argv in (
        ["features", small_set, "--recipe", recipe],
        ["train"],
        ["export", "--precision=float32"],
        ["evaluate"],
        ["stream", "--input", audio],
    ):
        done = run(*argv)
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[0])["type"] == "window"


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="tflite-runtime stops at Python 3.11")
@pytest.mark.parametrize(
    ("requirements", "unpinned"),
    [
        (["-r", ROOT / "edge/requirements.txt"], []),
        # tflite-runtime needs NumPy 1, so pip must also be free to choose a SciPy that works with it.
        (["tflite-runtime", "numpy<2", "scipy", "soundfile", "soxr"], ["numpy", "scipy"]),
    ],
    ids=["the boards requirements", "tflite-runtime"],
)
def test_the_runner_works_from_a_clone_on_either_interpreter(model, tmp_path, requirements, unpinned):
    python = environment(tmp_path / "env", *requirements, unpinned=unpinned) / "python"
    options = "--model", model, "--input", write_audio(tmp_path / "a.wav", scene(("cargo", 6)))
    lines, _ = streamed(*options, command=[python, ROOT / "edge/run_stream.py"])
    assert [line["label"] for line in of_type(lines, "window")] == ["cargo"] * 3
