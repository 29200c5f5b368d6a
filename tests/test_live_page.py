"""What an operator reads on the live page, in Chromium."""

import signal
import sqlite3
import threading
import time
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from urllib.parse import quote

import numpy as np
import pytest
from conftest import AWKWARD_NAMES
from playwright.sync_api import expect
from support import LiveRunner, free_port, needs, noise, runner_refusal, scene, wait_until
from test_devices import Pulse

from uatr.live.outputs.log.table import FILE_NAME, FORMATS, Entry, insert
from uatr.live.outputs.page_server import PageServer
from uatr.runtime.lines import EventLine

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=30_000)

PIPE = "--input", "-", "--rate", 16000
DATED = "--start-time", "2027-01-02T10:00:00Z"
TOKEN = "a+b/c=&d%41 0123456789"
TUG, SEA = scene(("tug", 24)), scene(("background", 30))


@pytest.fixture
def page(browser):
    with closing(browser.new_page()) as page:
        yield page


@contextmanager
def serving(model, *options, port=0, token=""):
    with LiveRunner("--model", model, *PIPE, "--page", port, *options, env={"UATR_PAGE_TOKEN": token}) as runner:
        runner.url = runner.said("Live page").split()[-1].partition("?")[0]
        yield runner


@contextmanager
def playing(runner, samples):
    """All but the last 4 s at once, and then a trickle, so that the source does not stall while the page is read."""
    done = threading.Event()

    def trickle():
        for piece in np.split(samples[-64000:], 400):
            if done.wait(0.1):
                return
            runner.feed(piece)

    runner.feed(samples[:-64000])
    thread = threading.Thread(target=trickle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def reads(page, **texts):
    for name, text in texts.items():
        expect(page.locator(f"#{name.replace('_', '-')}")).to_contain_text(text)


def assert_nothing_looks_live(page):
    reads(page, detail="It is not known whether a vessel is there.", plot_end="not live")
    assert page.get_attribute("#answer", "class") == "fault"
    assert "%" not in page.inner_text("#scores")
    assert "so far" not in page.inner_text("#events")
    assert "working" not in page.inner_text("#health")


def test_a_passage_is_heard_then_gone_then_listed_with_its_date_and_length(model, page):
    with serving(model, *DATED, "--merge-gap", 40) as runner:
        page.goto(runner.url)
        reads(page, health="standard input")  # before any audio
        with playing(runner, SEA):
            reads(page, headline="No vessel heard", health="working")
        with playing(runner, TUG):
            reads(page, headline="Vessel heard: tug", detail="Getting louder. Since 10:00:2", events="so far")
        with playing(runner, SEA):
            reads(page, headline="No vessel heard", detail="The tug has faded or gone", events="last heard at 10:00:")
        with playing(runner, SEA):
            closed = runner.next("event", lambda line: line["state"] == "close")
            seconds, confidence = round(closed["end_s"] - closed["start_s"]), round(100 * closed["confidence"])
            row = f"tug 2027-01-02 {closed['time'][11:19]} UTC, for {seconds} s, confidence {confidence}%"
            reads(page, events=row, detail="The last passage (tug) ended 2027-01-02")


def test_a_stall_is_an_alert_until_the_audio_comes_back(model, page):
    with serving(model, "--trust-clock") as runner:
        page.goto(runner.url)
        with playing(runner, TUG):
            reads(page, headline="Vessel heard: tug")
        reads(page, headline="No audio is arriving", detail="standard input")
        assert_nothing_looks_live(page)
        with playing(runner, TUG):
            reads(page, headline="Vessel heard: tug", plot_end="now")


def test_a_dead_sensor_is_an_alert_in_plain_words(model, page):
    with serving(model) as runner, playing(runner, np.concatenate([TUG, np.zeros(160_000)])):
        page.goto(runner.url)
        reads(page, headline="The hydrophone gives no signal", health="FAULT")
        assert_nothing_looks_live(page)
        assert "no_signal" not in page.inner_text("body")


@needs("pulseaudio", "pacat")
def test_an_unplugged_device_is_an_alert(model, page, tmp_path_factory):
    pulse = Pulse(tmp_path_factory.mktemp("pa"))
    pulse.start()
    try:
        with LiveRunner("--model", model, "--device", "sea", "--page", 0, env=pulse.env) as runner:
            page.goto(runner.said("Live page").split()[-1])
            reads(page, plot_end="now")
            pulse.stop()
            reads(page, headline="The audio device is missing")
            assert_nothing_looks_live(page)
    finally:
        pulse.stop()


def test_a_dropout_counts_what_was_lost_and_not_its_span(model, page):
    samples = noise(20)
    samples[80_000:81_600] = samples[96_000:97_600] = 0
    with serving(model) as runner, playing(runner, samples):
        page.goto(runner.url)
        gap = runner.next("gap")
        assert gap["end_s"] - gap["start_s"] > 1
        reads(page, health="0.2 s; most recently 0.20 s")


def test_a_restart_is_announced_and_the_logs_passages_and_clips_stay(model, page, tmp_path):
    port, options = free_port(), (*DATED, "--log", tmp_path)
    with serving(model, *options, port=port) as runner:
        page.goto(runner.url)
        with playing(runner, TUG):
            reads(page, headline="Vessel heard: tug")
        wait_until(lambda: logged_event_count(tmp_path))
        runner.process.send_signal(signal.SIGSTOP)  # it takes connections, but answers none
        reads(page, headline="The runner does not answer")
        assert_nothing_looks_live(page)
    with serving(model, *options, port=port) as runner, playing(runner, SEA):
        reads(page, notice="The runner restarted", headline="No vessel heard", events="cut short")
        assert page.locator("#events li").count() == 1
        assert place_after_seeking(page, 7) == 7


def logged_event_count(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        return connection.execute("SELECT count(*) FROM lines WHERE type = 'event'").fetchone()[0]


def place_after_seeking(page, seconds):
    page.click("h1")  # a browser plays sound only after a gesture
    seek = """async (seconds) => {
        const audio = events.querySelector('audio');
        await audio.play();
        audio.pause();
        audio.currentTime = seconds;
        await new Promise((done) => (audio.onseeked = done));
        return audio.currentTime;
    }"""
    return page.evaluate(seek, seconds)


def test_a_long_list_says_that_it_leaves_passages_out(model, page, tmp_path):
    same = {"time": None, "end_time": None, "confidence": 1, "level_db": -20}
    lines = [
        EventLine(start_s=number, end_s=number + 1, event=number, state=state, label=f"ship {number}", **same)
        for number in range(1, 131)
        for state in ("open", "close")
    ]
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.executescript(f"{FORMATS[0]}; PRAGMA user_version = 1")
        insert(connection, [Entry("-", line) for line in lines])
    with serving(model, "--log", tmp_path) as runner:
        page.goto(runner.url)
        reads(page, list_note="Only the newest 100 passages are shown.")
        assert page.locator("#events strong").all_inner_texts() == [f"ship {number}" for number in range(130, 30, -1)]


def test_a_pasted_token_works_and_a_changed_one_is_said_to_be_refused(model, page):
    port = free_port()
    with serving(model, port=port, token=TOKEN) as runner, playing(runner, TUG):
        page.goto(f"{runner.url}?token={quote(TOKEN)}")
        reads(page, headline="Vessel heard: tug")
        page.goto(f"{runner.url}?token={TOKEN.replace('%41', '%2541')}")
        reads(page, headline="Vessel heard: tug")
    with serving(model, port=port, token="another+token/0123456789=") as runner:
        reads(page, headline="The token was refused")
        assert_nothing_looks_live(page)
        page.reload()
        assert "The token is missing or wrong" in page.inner_text("body")
        assert "localhost" not in page.inner_text("body")
        page.goto(f"{runner.url}?token=another+token/0123456789=")
        reads(page, health="standard input")


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_fits_keeps_names_as_text_and_plays_clips(awkward_model, page, width):
    token, requests = "0123456789abcdef", []
    page.set_viewport_size({"width": width, "height": 800})
    page.on("request", lambda request: requests.append(request.url))
    with serving(awkward_model, token=token) as runner, playing(runner, TUG):
        page.goto(f"{runner.url}?token={token}")
        reads(page, headline=AWKWARD_NAMES[4], events=AWKWARD_NAMES[4], scores="%")
        assert page.locator("script").count() == 1
        assert place_after_seeking(page, 7) == 7
        assert page.evaluate("events.querySelector('audio').duration") == 10
        assert page.evaluate("new Set(cochleagram.getContext('2d').getImageData(500, 0, 100, 64).data).size") > 50
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert all(request.startswith((runner.url, "data:")) for request in requests)
        clip = page.get_attribute("#events audio", "src").partition("?")[0]
        assert [status_of(runner.url + path) for path in ("", "state.json", clip, "state.json?token=wrong")] == [
            403
        ] * 4


def status_of(url, **headers):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({}))
            .open(urllib.request.Request(url, headers=headers))
            .status
        )
    except urllib.error.HTTPError as error:
        return error.code


def test_the_page_is_for_this_machine_only_unless_it_has_a_token(model):
    assert "needs a token" in runner_refusal("--model", model, *PIPE, "--page", "0.0.0.0:0")
    with LiveRunner("--model", model, *PIPE, "--page", 0) as runner:
        url = runner.said("Live page").split()[-1]
        assert url.startswith("http://127.0.0.1:")
        assert [status_of(url), status_of(url, Host="elsewhere.example"), status_of(url + "page.py")] == [200, 403, 404]


def test_closing_the_server_lets_a_request_in_hand_finish():
    answered = []

    def slow_content(path):
        time.sleep(0.3)
        answered.append(path)
        return b"", "text/plain"

    with PageServer(("127.0.0.1", 0), slow_content, "") as server:
        threading.Thread(target=status_of, args=[f"http://127.0.0.1:{server.server_address[1]}/slow"]).start()
        server.handle_request()
    assert answered == ["/slow"]
