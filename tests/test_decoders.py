import struct
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile
from support import ROOT, write_audio

from uatr import UatrError
from uatr.audio.files import AudioFile, is_audio, unread_cause

RATE_HZ = 16000
COUNTS = np.random.default_rng(0).integers(-3000, 3000, (300_001, 2), dtype=np.int16)
SAMPLES = (COUNTS / 32768).astype(np.float32)


def read(path, start=0, stop=None, channel=2):
    with AudioFile(path, channel=channel) as audio:
        return np.concatenate(list(audio.blocks(start / RATE_HZ, stop and stop / RATE_HZ)))


def assert_holds(path, expected, *, is_damaged=False):
    with AudioFile(path) as audio:
        assert audio.seconds == len(expected) / RATE_HZ
        assert bool(audio.problem) == is_damaged
    np.testing.assert_array_equal(read(path), expected[:, 1], strict=True)
    for start, stop in np.sort(np.random.default_rng(1).choice(len(expected), (4, 2), replace=False)):
        np.testing.assert_array_equal(read(path, start, stop, channel=1), expected[start:stop, 0])


def encode(path, codec, container=None, **options):
    with av.open(str(path), "w", format=container, options=options) as output:
        output.metadata["title"] = "Ria de Vigo"
        stream = output.add_stream(codec, RATE_HZ, layout="stereo")
        if stream.codec_context.format.bits == 8:  # these encoders list 8 bits first
            stream.codec_context.format = "s16p" if stream.codec_context.format.is_planar else "s16"
        frame = av.AudioFrame.from_ndarray(COUNTS.reshape(1, -1), "s16", "stereo")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path


def flac_stating(path, length):
    data = write_audio(path, COUNTS).read_bytes()
    fields = int.from_bytes(data[18:26]) >> 36 << 36 | length
    path.write_bytes(data[:18] + fields.to_bytes(8) + data[26:])
    return path


def cut(path, lost_bytes):
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    return path


def run_python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=ROOT, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize("form", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "FLAC", "CAF", "AU"])
def test_every_encoding_gives_the_samples_that_libsndfile_gives(tmp_path, form):
    loud = np.random.default_rng(2).uniform(-1, 1, (20_001, 2))
    for subtype in ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"):
        if soundfile.check_format(form, subtype):
            path = write_audio(tmp_path / subtype, loud, format=form, subtype=subtype)
            assert_holds(path, soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wv", "wavpack"), ("a.m4a", "alac"), ("a.tta", "tta"), ("a.mka", "flac"), ("a.mov", "pcm_s24le")],
)
def test_lossless_formats_of_ffmpeg_are_read_and_sought_exactly(tmp_path, name, codec):
    assert is_audio(name)
    assert_holds(encode(tmp_path / name, codec), SAMPLES)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        *[(name, "aac", {}) for name in ("a.m4a", "a.mp4", "a.ts", "a.aac")],
        ("a.mp3", "mp3", {}),
        ("a.mp3", "mp3", {"write_xing": "0"}),
    ],
)
def test_lossy_formats_have_their_true_length(tmp_path, name, codec, options):
    path = encode(tmp_path / name, codec, **options)
    samples = read(path)
    assert is_audio(name)
    assert 0 <= len(samples) - len(SAMPLES) <= 2048  # the encoder's padding
    assert np.correlate(samples[:12_000], SAMPLES[:8000, 1]).max() > 0.5 * np.sum(SAMPLES[:8000, 1] ** 2)
    with AudioFile(path) as audio:
        assert audio.seconds == len(samples) / RATE_HZ
        assert not audio.problem


@pytest.mark.parametrize("length", [0, 1000, 8192, len(COUNTS) - 1, len(COUNTS) + 50_000])
def test_flac_is_read_whole_whatever_length_it_states(tmp_path, length):
    assert_holds(flac_stating(tmp_path / "a.flac", length), SAMPLES, is_damaged=length > len(COUNTS))


@pytest.mark.parametrize("length", [0, len(COUNTS)])
@pytest.mark.parametrize(("lost_bytes", "frames_left"), [(1, 73), (200, 73), (8000, 72)])
def test_flac_with_a_lost_end_is_read_to_its_last_whole_frame(tmp_path, length, lost_bytes, frames_left):
    path = cut(flac_stating(tmp_path / "a.flac", length), lost_bytes)
    assert_holds(path, SAMPLES[: frames_left * 4096], is_damaged=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"ID3\3\0\0\0\0\1\0" + bytes(128), b"TAG" + b"x" * 125), (b"", bytes(99_999))],
    ids=["tags", "padding"],
)
def test_what_surrounds_flac_is_not_damage(tmp_path, before, after):
    path = flac_stating(tmp_path / "a.flac", 0)
    path.write_bytes(before + path.read_bytes() + after)
    assert_holds(path, SAMPLES)


@pytest.mark.parametrize("seed", range(10))
def test_flac_cut_anywhere_keeps_every_whole_frame(tmp_path, seed):
    random = np.random.default_rng(seed)
    # Silence and loud noise make frames of very different sizes, which is hard on seeking.
    loudness = np.repeat(random.choice([0, 1, 10], 20), 4096)[:, None].astype(np.int16)
    counts = COUNTS[: len(loudness)] * loudness
    frames = random.integers(1, 19)
    sizes = [write_audio(tmp_path / "a.flac", counts[: n * 4096]).stat().st_size for n in (frames, frames + 1)]
    path = write_audio(tmp_path / "a.flac", counts)
    path.write_bytes(path.read_bytes()[: random.integers(*sizes)])
    assert_holds(path, (counts[: frames * 4096] / 32768).astype(np.float32), is_damaged=True)


def test_the_pieces_of_a_flac_stream_add_up_to_it(tmp_path):
    # Frames go on being numbered from the start of the stream.
    encode(tmp_path / "%d.flac", "flac", "segment", segment_time="5")
    pieces = sorted(tmp_path.iterdir())
    assert len(pieces) == 4
    start = 0
    for path in pieces:
        stop = start + len(read(path))
        assert_holds(path, SAMPLES[start:stop])
        start = stop
    assert start == len(SAMPLES)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("stale", [0, 2400])
@pytest.mark.parametrize(
    ("form", "chunk", "offset", "size_format"),
    [("RF64", b"ds64", 16, "<Q"), ("W64", b"data", 16, "<Q"), ("AIFF", b"SSND", 4, ">I")],
)
def test_an_unfinished_or_stale_header_is_read_past(tmp_path, form, chunk, offset, size_format, stale, subtype):
    path = write_audio(tmp_path / "a", SAMPLES[:9000], format=form, subtype=subtype)
    whole = soundfile.read(path, dtype="float32")[0]
    data = bytearray(path.read_bytes())
    struct.pack_into(size_format, data, data.index(chunk) + offset, stale)
    path.write_bytes(data)
    assert_holds(path, whole)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.wv", "wavpack"), ("a.mp3", "mp3")])
def test_a_copy_cut_short_is_read_with_a_warning(tmp_path, name, codec):
    path = encode(tmp_path / name, codec)
    cut(path, path.stat().st_size // 4)
    code = "import sys, pathlib, uatr.audio.files as f; a = f.AudioFile(pathlib.Path(sys.argv[1]))\n"
    result = run_python(code + "print(sum(map(len, a.blocks())), round(a.seconds * a.rate_hz))", path)
    found, stated = map(int, result.stdout.split())
    assert found == stated == pytest.approx(0.75 * len(SAMPLES), rel=0.05)
    assert f"{name} is damaged" in result.stderr


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile b.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:20\n#EXTINF:19,\n{}\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_named_as_audio_is_not_followed(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.ts").write_text(playlist.format(encode(tmp_path / "b.ts", "aac")))
    with pytest.raises(UatrError, match="cannot be read as audio"):
        AudioFile(tmp_path / "a.ts")


def test_without_pyav_damaged_flac_is_read_and_m4a_is_named(tmp_path):
    code = """
import pathlib, sys
sys.modules["av"] = None
from uatr import UatrError
from uatr.audio.files import AudioFile
for name in sys.argv[1:]:
    try:
        print(sum(map(len, AudioFile(pathlib.Path(name)).blocks())))
    except UatrError as error:
        print(error)
"""
    lines = run_python(
        code, flac_stating(tmp_path / "a.flac", 0), encode(tmp_path / "a.m4a", "aac")
    ).stdout.splitlines()
    assert int(lines[0]) == len(SAMPLES)
    assert "a.m4a needs PyAV" in lines[1]


def test_a_tag_that_is_not_utf8_does_not_stop_a_file(tmp_path):
    path = encode(tmp_path / "a.m4a", "alac")
    path.write_bytes(path.read_bytes().replace(b"Ria de", "Ría de".encode("latin-1")))
    assert_holds(path, SAMPLES)


def test_rates_are_read_up_to_the_limit(tmp_path):
    with AudioFile(write_audio(tmp_path / "a.wav", COUNTS, 1_600_000)) as audio:
        assert audio.rate_hz == 1_600_000
    with pytest.raises(UatrError, match="outside the limits"):
        AudioFile(write_audio(tmp_path / "b.wav", COUNTS, 1_600_001))


@pytest.mark.parametrize("name", ["a.sud", "a.DAT", "a.dsg", "a.mseed", "a.wac", "a.w4v"])
def test_other_recordings_are_named_with_how_to_convert_them(tmp_path, name):
    assert "Convert it to WAV" in unread_cause(name)
    (tmp_path / name).write_bytes(COUNTS[:1000].tobytes())
    with pytest.raises(UatrError, match="Convert it to WAV"):
        AudioFile(tmp_path / name)


@pytest.mark.parametrize("name", ["a.wav", "a.m4a", "a.log.xml", "notes"])
def test_other_files_need_no_converting(name):
    assert unread_cause(name) is None


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s24le"), ("a.w64", "pcm_s16le"), ("a.aiff", "pcm_s16be"), ("a.flac", "flac"), ("a.wv", "wavpack")],
)
def test_a_garbled_header_gives_audio_or_a_message(tmp_path, name, codec):
    path, random = encode(tmp_path / name, codec), np.random.default_rng(3)
    whole = np.fromfile(path, np.uint8, 60_000)
    for _ in range(60):
        data = whole[: random.choice([30, 100, len(whole), len(whole)])].copy()
        data[random.integers(0, min(110, len(data)), 2)] = random.integers(0, 256, 2)
        data.tofile(path)
        try:
            with AudioFile(path) as audio:
                assert sum(map(len, audio.blocks())) == round(audio.seconds * audio.rate_hz)
        except UatrError as error:
            assert name in str(error)
