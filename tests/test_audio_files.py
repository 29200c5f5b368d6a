import struct

import numpy as np
import pytest
from support import noise, write_audio

from uatr import UatrError
from uatr.audio.files import AudioFile, visible_files

SAMPLES = noise(2)


def read(path, **options):
    with AudioFile(path, **options) as audio:
        return np.concatenate(list(audio.blocks()))


def with_sizes(path, size):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 4, 36 + size)
    struct.pack_into("<I", data, data.index(b"data") + 4, size)
    path.write_bytes(data)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("declared", [0, 1200])
def test_a_header_left_unfinished_is_read_to_the_real_end(tmp_path, subtype, declared):
    path = write_audio(tmp_path / "a.wav", SAMPLES, subtype=subtype)
    whole = read(path)
    with_sizes(path, declared)
    np.testing.assert_array_equal(read(path), whole)


def test_a_size_that_wrapped_at_4_gib_is_read_to_the_real_end(tmp_path):
    path = write_audio(tmp_path / "a.wav", SAMPLES)
    whole = read(path)
    with path.open("r+b") as file:  # sparse, so it takes no room
        file.seek(44 + (1 << 32))
        file.write(np.round(whole * 32768).astype("<i2").tobytes())
    with AudioFile(path) as audio:
        assert audio.seconds == (1 << 31) / 16000 + 2
        np.testing.assert_array_equal(np.concatenate(list(audio.blocks(audio.seconds - 2))), whole)


def test_samples_that_look_like_a_chunk_do_not_end_a_stale_file(tmp_path):
    path = write_audio(tmp_path / "a.wav", SAMPLES)
    with path.open("ab") as file:
        file.write(b"k7#Q" + struct.pack("<I", 50_000_000))
        file.truncate(44 + 96_000_000)
    with AudioFile(path) as audio:
        assert audio.seconds == 3000


def test_chunks_after_the_samples_are_not_heard(tmp_path):
    path = write_audio(tmp_path / "a.wav", SAMPLES)
    path.write_bytes(path.read_bytes() + b"guan" + struct.pack("<I", 5000) + b"x" * 5000)
    assert len(read(path)) == len(SAMPLES)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_lossy_formats_are_read(tmp_path, name):
    assert np.corrcoef(read(write_audio(tmp_path / name, SAMPLES))[: len(SAMPLES)], SAMPLES)[0, 1] > 0.7


def test_channels_are_chosen_and_never_averaged(tmp_path):
    path = write_audio(tmp_path / "a.wav", np.stack([SAMPLES, -SAMPLES], axis=1), subtype="FLOAT")
    np.testing.assert_array_equal(read(path), SAMPLES)
    np.testing.assert_array_equal(read(path, channel=2), -SAMPLES)
    with pytest.raises(UatrError, match="no channel 3"):
        read(path, channel=3)


def test_hidden_files_and_loops_of_links_are_passed_over(tmp_path):
    for name in ("a/x.wav", "a/._x.wav", ".cache/y.wav", "__MACOSX/a/x.wav"):
        write_audio(tmp_path / name, SAMPLES)
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert visible_files(tmp_path) == ["a/x.wav"]
