import os
import re
import shutil
import subprocess

import pytest
from support import ROOT, needs, read_json

pytestmark = [
    needs("make"),
    pytest.mark.skipif(not (ROOT / ".venv/.installed").exists(), reason="make has not installed"),
]


def make(*arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}  # not `make test`'s
    return subprocess.run(["make", *arguments], cwd=ROOT, env=env, capture_output=True, text=True)


def test_a_path_reaches_the_stage_as_it_was_typed(small_set, tmp_path):
    data = shutil.copytree(small_set, tmp_path / "my $(HOME) 'sea' \"data\" `id`; é")
    run = tmp_path / "a run, $1"
    done = make("features", f"DATA={data}", f"RUN={run}", "RECIPE=paper", "JOBS=1")
    assert done.returncode == 0, done.stderr
    assert read_json(run / "run.json") == {"format": 1, "data": str(data), "recipe": "paper", "channel": 1}


def test_each_of_several_data_sets_reaches_the_stage_as_it_was_typed(small_set, tmp_path):
    site = shutil.copytree(small_set, tmp_path / "site, $(HOME) 'b' `id`:2")
    done = make("features", f"DATA={small_set}", f"DATA3={site}", f"RUN={tmp_path}/run", "JOBS=1")
    assert done.returncode == 0, done.stderr
    assert read_json(tmp_path / "run/run.json")["more_data"] == [str(site)]


@pytest.mark.parametrize(("settings", "cause"), [(["DATA2=b"], "as DATA"), (["DATA=a", "DATA1=b"], "DATA1 is not")])
def test_a_data_set_is_never_left_out_in_silence(settings, cause):
    done = make("--dry-run", "features", *settings)
    assert done.returncode != 0
    assert cause in done.stderr


def test_a_stored_model_is_exported_by_a_process_of_its_own_without_noise(demo, tmp_path):
    run = shutil.copytree(demo, tmp_path / "run", ignore=shutil.ignore_patterns("simulated", "model.tflite"))
    done = make("export-tflite", f"RUN={run}")
    assert done.returncode == 0, done.stderr
    assert done.stderr.splitlines()[1:] == ["Converting to int8."]
    assert (run / "model.tflite").exists()


@pytest.mark.parametrize("target", ["train", "evaluate", "export-tflite", "crossval", "final", "compare", "paper"])
def test_each_target_reaches_its_stage_and_fails_with_it(target, tmp_path):
    done = make(target, f"RUN={tmp_path}")
    assert done.returncode != 0
    assert re.search(r"error: .*(no features|no data)", done.stderr)


def test_a_python_that_will_not_do_is_refused_before_anything_is_made(tmp_path):
    done = make("demo", "PYTHON=false", f"VENV={tmp_path}/venv")
    assert "make PYTHON=python3.12 demo" in done.stderr
    assert not list(tmp_path.iterdir())


def test_help_lists_every_target_that_the_docs_name():
    text = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    named = set(re.findall(r"(?m)(?:^|`)make ([a-z-]+)", text))
    assert len(named) > 10
    assert named <= set(re.findall(r"make (\S+)", make("help").stdout))
