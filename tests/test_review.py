"""`uatr review`: its items, its sound, its server, and its page in a real browser."""

import io
import json
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import soundfile
from support import (
    CLOSE_PASSAGES,
    QUICK,
    ROOT,
    noise,
    read_csv,
    refusal,
    scene,
    streamed,
    uatr,
    wait_until,
    write_audio,
    write_text,
)

from uatr import Classifier, UatrError
from uatr.audio.spans import Span
from uatr.base.cells import csv_rows
from uatr.simulation.demo import simulate
from uatr.survey.decisions import Decisions
from uatr.survey.parts import shared_s
from uatr.survey.review import open_review
from uatr.survey.review.items import Audio
from uatr.survey.review.server import ReviewServer
from uatr.survey.review.sound import wav_of

NAME = "<img src=x onerror=alert(1)>"
ONE_TUG = scene(("background", 35), ("tug", 50), ("background", 65))


def analyze(archive, model, output, *options):
    uatr("analyze", archive, "--model", model, *CLOSE_PASSAGES, "--output", output, "--jobs", 1, *options)
    return output


@pytest.fixture
def survey(model, tmp_path):
    """One passage, through three files of the second channel."""
    for number, piece in enumerate(ONE_TUG.reshape(-1, 25 * 16000)):
        name = time.strftime("20270102T10%M%SZ.wav", time.gmtime(25 * number))
        write_audio(tmp_path / "archive" / name, np.c_[noise(25, number), piece])
    return analyze(tmp_path / "archive", model, tmp_path / "out", "--channel", 2)


@contextmanager
def serving(folder):
    with ReviewServer(open_review(folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def ask(server, path, body=None, *, token=True, **headers):
    url = server.url.replace("/?", f"/{path}?") if token else server.url.partition("?")[0] + path
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def press(page, key):
    """Wait until the page shows the answer."""
    before = page.inner_text("#progress")
    page.keyboard.press(key)
    page.locator("#progress").filter(has_not_text=before).wait_for()


@pytest.mark.xdist_group("browser")
def test_passages_checked_in_chromium_are_counted_and_trained_on(model, browser, tmp_path):
    for day, label in enumerate(["tug", "cargo"] * 3, start=1):
        parts = [simulate(kind, 60 + day, 0, 35) for kind in ("background", label, "background")]
        write_audio(tmp_path / "archive" / f"2027010{day}T100000Z.wav", np.concatenate(parts))
    write_audio(tmp_path / "archive" / "20270107T100000Z.wav", ONE_TUG)
    out = analyze(tmp_path / "archive", model, tmp_path / "out")
    command = [sys.executable, "-m", "uatr", "review", out]
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT, preexec_fn=heed_ctrl_c) as process:
        try:
            count, url = int(process.stdout.readline().split()[0]), process.stdout.readline().strip()
            page = browser.new_page()
            page.goto(url)
            page.wait_for_selector("#label:not(:empty)")
            press(page, "x")
            press(page, "u")
            assert not Decisions(out).all()
            for _ in range(count):
                day = int(page.inner_text("#file")[7])
                if "No passage" in page.inner_text("#doubt"):
                    press(page, "c")
                elif day == 7:
                    press(page, "x")
                else:
                    page.keyboard.type(f"nBoat of day {day}\n")
                    page.keyboard.type("tferry" if day % 2 == 0 else "")
                    press(page, "Enter" if day % 2 == 0 else page.inner_text("#types button:has-text('tug') kbd"))
            assert page.is_visible("#end")
            page.close()
        finally:
            process.send_signal(signal.SIGINT)
    assert (process.returncode, len(Decisions(out).all())) == (0, count)

    analyze(tmp_path / "archive", model, out)
    counted = [row["label"] for row in read_csv(out / "summary.csv") if row["passages"] != "0"]
    assert counted == ["tug", "ferry"] * 3
    run = tmp_path / "run"
    uatr("features", out, "--recipe", write_text(tmp_path / "quick.toml", QUICK), "--run", run, "--jobs", 1)
    uatr("train", "--run", run)
    uatr("export", "--run", run)
    assert sorted(Classifier(run / "model.tflite").card.labels) == ["background", "ferry", "tug"]


@pytest.mark.xdist_group("browser")
@pytest.mark.parametrize("width", [1200, 390])
def test_the_page_draws_plays_seeks_and_keeps_names_as_text(survey, browser, width):
    with serving(survey) as server:
        server.review.decide(1, NAME, NAME)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.goto(server.url)
        page.wait_for_selector("#picture[src]:not(.loading)")
        page.keyboard.press(" ")
        assert page.evaluate("() => sound.paused") is False
        seek = "() => new Promise(done => { sound.onseeked = () => done(sound.currentTime); sound.currentTime = 40 })"
        assert page.evaluate(seek) == pytest.approx(40, abs=1)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width
        page.screenshot(path=survey / "page.png", full_page=True)
        press(page, "ArrowRight")
        assert page.inner_text("#decision") == f"You retyped this: {NAME}"
        assert (page.input_value("#vessel"), page.locator("img").count()) == (NAME, 1)
        page.close()


def test_a_passage_has_all_its_files_and_the_channel_that_was_analysed(survey):
    (row,) = read_csv(survey / "events.csv")
    passage, *undetected = (item.open_audio() for item in open_review(survey).items)
    assert [span.channel for span in passage.spans] == [2, 2, 2]
    assert sum(span.length_s() for span in passage.spans) == pytest.approx(float(row["end_s"]) - float(row["start_s"]))
    assert len(undetected) == 3
    assert not any(shared_s(passage.parts, one.parts) for one in undetected)


def test_decisions_outlive_a_moved_archive_and_another_model(survey, tmp_path):
    open_review(survey).decide(0, "dredger", "Ana")
    moved = shutil.move(tmp_path / "archive", tmp_path / "elsewhere")
    assert "has moved" in open_review(survey).view(0)["problem"]
    review = open_review(analyze(moved, "builtin", survey, "--channel", 2))
    assert review.view(0)["decision"] == {"verdict": "retyped", "label": "dredger", "vessel": "Ana"}
    assert review.next_unchecked(0) == 1
    assert (review.undo(), review.next_unchecked(0)) == (0, 0)


def test_a_buoys_log_shows_its_peaks_and_background(model, tmp_path):
    file = write_audio(tmp_path / "sea.wav", scene(("tug", 40), ("background", 290)))
    streamed("--model", model, "--input", file, *CLOSE_PASSAGES, "--log", tmp_path / "log")
    opening, peak, background = (f"clips/{path.name}" for path in sorted((tmp_path / "log/clips").iterdir()))
    review = open_review(tmp_path / "log")
    assert review.picture(0).startswith(b"\x89PNG")
    assert soundfile.info(io.BytesIO(review.sound(1))).duration == 10
    review.decide(0, "background", "")
    review.decide(1, "background", "")
    saved = [(one.verdict, one.clips) for one in Decisions(tmp_path / "log").all()]
    assert saved == [("rejected", (peak,)), ("confirmed", (background,))]
    (tmp_path / "log" / peak).unlink()
    review = open_review(tmp_path / "log")
    assert (review.items[0].file, review.next_unchecked(0)) == (opening, 2)


def test_only_its_own_page_can_read_or_decide(survey):
    decision = {"place": 0, "label": "tug", "vessel": ""}
    with serving(survey) as server:
        own, other = server.url.partition("/?")[0], "elsewhere.example"
        refused = [
            ask(server, "item/0", token=False),
            ask(server, "sound/0", Host=other),
            ask(server, "item/0", Origin=f"http://{other}"),
            ask(server, "decide", decision),
            ask(server, "decide", decision, Origin="null"),
            ask(server, "decide", decision, Origin="http://127.0.0.1:1"),
            ask(server, "decide", decision, Origin=f"http://{other}", Host=other),
            ask(server, "decide", decision, Origin=own, token=False),
        ]
        assert [status for status, _ in refused] == [403] * 8
        for wrong in ({"place": -1}, {"place": 99}, {"label": " "}, {"label": "no_signal"}, {"vessel": 3}):
            assert ask(server, "decide", decision | wrong, Origin=own)[0] == 422
        assert not Decisions(survey).all()
        assert ask(server, "decide", decision, Origin=own)[0] == 200
        assert ask(server, "sound/0", Range="bytes=8-11") == (206, b"WAVE")
        assert ask(server, "sound/0", Range="bytes=999999999-")[0] == 416


@pytest.mark.parametrize("rate_hz", [2000, 44100, 384000])
def test_a_faint_tone_under_swell_and_a_knock_is_played_loud_and_at_its_own_pitch(rate_hz, tmp_path):
    time_s = np.arange(4 * rate_hz) / rate_hz
    samples = 1e-4 * np.sin(2 * np.pi * 300 * time_s) + 0.01 * np.sin(2 * np.pi * 2 * time_s) + 0.1
    samples[rate_hz] = 0.9
    span = Span(str(write_audio(tmp_path / "a.wav", samples, rate_hz, subtype="FLOAT")))
    played, played_hz = soundfile.read(io.BytesIO(wav_of(Audio((), (span,), (0.0,), dated=False))))
    last = played[-played_hz:]
    assert np.abs(np.fft.rfft(last)).argmax() == 300
    assert 0.05 < last.std() < 0.2


def test_thirty_thousand_passages_open_quickly_with_the_most_doubtful_first(survey):
    (row,) = read_csv(survey / "events.csv")
    with csv_rows(survey / "events.csv", row) as write:
        for confidence in np.random.default_rng(0).uniform(size=30_000):
            write((row | {"confidence": confidence}).values())
    started_s = time.process_time()
    review = open_review(survey)
    review.view(review.next_unchecked(0))
    assert time.process_time() - started_s < 3
    confidences = [item.confidence for item in review.items]
    assert [place for place, one in enumerate(confidences) if one is None][:2] == [9, 19]
    assert list(filter(None, confidences)) == sorted(filter(None, confidences))


def test_other_folders_and_edited_tables_are_refused_with_a_remedy(survey, tmp_path):
    assert "neither" in refusal("review", tmp_path / "archive")
    write_text(survey / "events.csv", (survey / "events.csv").read_text().replace(",", ";"))
    assert "is not as" in refusal("review", survey)


def test_closing_the_server_waits_for_the_picture_in_hand_and_draws_no_more(survey):
    with serving(survey) as server:
        answers = []
        drawing = threading.Thread(target=lambda: answers.append(ask(server, "picture/0")))
        drawing.start()
        wait_until(server.review._drawing.locked, 20)
    drawing.join()
    assert answers[0][0] == 200
    with pytest.raises(UatrError, match="has ended"):
        server.review.picture(0)
