"""The tutorial's commands work, and print what the page shows. The demo that comes before them ends in a survey."""

import re
import shlex
import shutil
import subprocess
import sys

from support import ROOT, read_csv, uatr

from uatr.survey.review.server import ReviewServer

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


def steps():
    """Each `console` block is a command after `$ `, and some of what it prints. `sh` blocks are not run."""
    for block in re.findall(r"```console\n(.*?)```", TUTORIAL, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, [part for line in shown for part in line.split("...")]


def printed_by(command):
    if not command.startswith("uatr "):
        return subprocess.check_output(command, shell=True, text=True)
    if " | " in command:
        return subprocess.check_output(f"{shlex.quote(sys.executable)} -m {command}", shell=True, text=True)
    outcome = uatr(*shlex.split(command)[1:])  # in this process, so that TensorFlow is loaded once
    return outcome.err + outcome.out


def wording(text):
    """Scores and levels differ a little from one processor to another."""
    return " ".join(re.sub(r"\d+(\.\d+)?", "0", text).split())


def confirm_the_first_passage(server):
    server.review.decide(0, "vessel", "")
    raise KeyboardInterrupt


def test_the_tutorials_commands_print_what_it_shows(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo / "practice", tmp_path / "practice"))
    monkeypatch.setattr(ReviewServer, "serve_forever", confirm_the_first_passage)  # the reader's part
    for command, shown in steps():
        printed = printed_by(command)
        for part in shown:
            assert wording(part) in wording(printed), f"{command}\n{printed}"

    passages = read_csv(tmp_path / "practice/results/events.csv")
    named = [row for row in passages if row["ais"] == "matched" and not row["checked"]]
    assert len(named) >= 27
    assert sum(row["label"] == row["ais_type"] for row in named) >= 0.8 * len(named)
    assert sum(bool(row["checked"]) for row in passages) == 1
    assert (tmp_path / "practice/buoy-results/survey.html").exists()


def test_the_demo_surveys_its_practice_site_and_finds_the_ships_that_sent_no_ais(demo):
    matches = [row["ais"] for row in read_csv(demo / "survey/events.csv")]
    assert matches.count("none") == 3
    assert 27 <= matches.count("matched") <= 30
    assert "simulated" in (demo / "survey/survey.html").read_text()


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
