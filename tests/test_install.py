"""The package as a stranger gets it: in new environments, outside the checkout."""

import json
import shutil
import subprocess
import sys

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


def test_the_wheel_runs_a_model_without_extras_and_the_main_job_with_them(model, small_set, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    program, audio = (environment(tmp_path / "env", wheel) / "uatr", write_audio(tmp_path / "a.wav", scene(("tug", 8))))

    def run(*argv):
        return subprocess.run([program, *argv], cwd=tmp_path, capture_output=True, text=True)

    assert json.loads(run("stream", "--model", model, "--input", audio).stdout.splitlines()[0])["label"] == "tug"
    without_report = run("analyze", audio, "--model", model, "--output", "out")
    assert without_report.returncode == 0
    assert 'pip install ".[report]"' in without_report.stderr
    assert "built-in model" in run("analyze", audio, "--output", "first").stderr
    assert [row["label"] for row in read_csv(tmp_path / "first/windows.csv")] == ["vessel"] * 2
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
