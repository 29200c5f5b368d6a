"""Mistakes in options and settings files, and libraries that a board lacks."""

from pathlib import Path

import pytest
from support import noise, of_type, pcm, refusal, runner_refusal, streamed, write_audio, write_text

from uatr import cli
from uatr.cli import options

NO_HOME = "~nobody-such/x"
SECRET = "73914628"


def path_arguments():
    """Every argument of every command that help shows as a path."""
    (commands,) = [action.choices for action in cli.parser()._actions if action.choices]
    for name, command in commands.items():
        for action in command._actions:
            if action.metavar in ("DIR", "FILE", "PATH", "DATA", "LOG", "MODEL") or action.dest == "recipe":
                yield [name, *action.option_strings[:1]]


@pytest.fixture
def file(tmp_path):
    return write_audio(tmp_path / "a.wav", noise(6))


@pytest.mark.parametrize("argv", list(path_arguments()), ids=" ".join)
def test_a_home_folder_that_does_not_exist_is_named(argv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "~nobody-such, which is no user's home folder" in refusal(*argv, NO_HOME)
    assert not list(tmp_path.iterdir())


def test_a_tilde_is_a_home_folder_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert options.path("~/x") == Path.home() / "x"
    assert options.path("./~root/x") == tmp_path / "~root/x"
    assert options.path(write_text(tmp_path / "~take2.wav", "").name) == tmp_path / "~take2.wav"


@pytest.mark.parametrize(("path", "cause"), [(NO_HOME, "home folder"), ("a\\u0000b", "null character")])
def test_a_bad_path_in_the_settings_file_is_named(tmp_path, path, cause):
    config = write_text(tmp_path / "runner.toml", f'log = "{path}"')
    assert cause in refusal("stream", "--config", config, "--input", "a.wav")


@pytest.mark.parametrize("time", ["9999-12-31T23:59:59Z", "9999-12-31T00:00-23:59", "0001-01-01T00:00+14:00"])
def test_a_start_time_at_the_end_of_the_calendar_is_refused(model, file, time):
    assert "years 1900 to 2999" in refusal("stream", "--model", model, "--input", file, "--start-time", time)


@pytest.mark.parametrize("time", ["1900-01-01T00:00:00", "2999-12-31T23:59:59"])
def test_a_start_time_at_the_limit_dates_the_windows_even_without_quotes(model, file, tmp_path, time):
    config = write_text(tmp_path / "runner.toml", f"start_time = {time}Z")
    lines, _ = streamed("--config", config, "--model", model, "--input", file)
    assert of_type(lines, "window")[0]["time"] == f"{time}.000Z"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (f"mqtt_password = {SECRET}", "mqtt_password must be text in quotes"),
        (f"page_token = {SECRET}.5", "page_token must be text in quotes"),
        (f"mqtt_username = ['{SECRET}']", "mqtt_username must be text in quotes"),
        (f"[mqtt]\npassword = '{SECRET}'", "mqtt must be text in quotes"),
        (f"[hop]\nmqtt_password = '{SECRET}'", "hop must be a number, not a table"),
        (f"hop = 1\nmqtt_password = {SECRET}abc", "line 2"),
        (f"page_token = {{a{SECRET} = 1, a{SECRET} = 2}}\n", "line 1"),
        (f"mqtt_password = '{SECRET}", "end of document"),
        (f"hop = 1\nmqtt_password = '{SECRET}é'", "line 2 is not UTF-8"),
    ],
)
def test_an_error_in_the_settings_file_never_repeats_a_secret(tmp_path, text, named):
    config = write_text(tmp_path / "runner.toml", text, "latin-1")
    message = refusal("stream", "--config", config, "--input", "a.wav")
    assert named in message
    assert SECRET not in message
    assert "0xe9" not in message


@pytest.mark.parametrize("words", [["--mqtt-password", SECRET], [f"--page-token={SECRET}"]])
def test_a_secret_that_is_given_as_an_option_is_not_repeated(words, capsys):
    with pytest.raises(SystemExit):
        cli.dispatch("stream", *words)
    said = capsys.readouterr().err
    assert "unrecognized arguments: --" in said
    assert SECRET not in said


def test_a_secret_in_the_environment_that_is_not_text_is_refused(monkeypatch):
    monkeypatch.setenv("UATR_MQTT_PASSWORD", f"{SECRET}\udce9")
    assert refusal("stream", "--input", "a.wav").startswith("error: mqtt_password must be UTF-8 text.\n")


def test_a_missing_output_library_is_reported_and_live_audio_is_still_classified(model, file, tmp_path):
    for package in ("paho", "serial"):  # empty packages, which hide the installed ones
        write_text(tmp_path / "hiding" / package / "__init__.py", "")
    env = {"PYTHONPATH": str(tmp_path / "hiding"), "HOME": str(tmp_path)}
    chosen = "--model", model, "--mqtt", "mqtt://broker.invalid", "--nmea", tmp_path / "tty", "--status-interval", 1
    lines, said = streamed(*chosen, "--input", "-", "--rate", 16000, stdin=pcm(noise(6)), env=env)
    assert len(of_type(lines, "window")) == 3
    for output, library in (("mqtt", "paho-mqtt"), ("nmea", "pyserial")):
        assert f"pip install '{library}" in of_type(lines, "status")[-1]["outputs"][output]["problem"]
        assert f"The {output} output is off" in said
    assert "pip install 'paho-mqtt" in runner_refusal(*chosen, "--input", file, env=env)


@pytest.mark.parametrize("baud", [-1, 0, 10**12])
def test_a_speed_that_no_serial_port_has_is_refused(baud):
    assert "nmea_baud must be from 50" in refusal("stream", "--input", "a.wav", f"--nmea-baud={baud}")
