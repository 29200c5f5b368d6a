"""The real runner under qemu, on Debian's ARM builds. Emulation says nothing about a board's speed."""

import json
import shutil
import subprocess
import sys

import pytest
import soxr
from support import ROOT, of_type, read_csv, scene, streamed, write_audio, write_text

pytestmark = pytest.mark.arm
CPU_INFO = """processor : {}
Features : fp asimd evtstrm crc32 cpuid
CPU implementer : 0x41
CPU architecture: 8
CPU part : {}

"""


def build_root(root, architecture, packages, machine, requirements):
    assert shutil.which("mmdebstrap"), "install mmdebstrap and qemu-user-static"
    include = f"--include=python3,libstdc++6,libgomp1,libsndfile1,{packages}"
    subprocess.run(
        ["mmdebstrap", "--quiet", "--variant=extract", f"--arch={architecture}", include, "bookworm", root], check=True
    )
    platforms = [
        f"--platform=manylinux{version}_{machine}" for version in ("2014", *(f"_2_{minor}" for minor in range(17, 37)))
    ]
    target = f"--target={root}/site", "--python-version=3.11", "--only-binary=:all:", "--no-compile"
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *target, *platforms, *requirements], check=True)


def arm64(root):
    build_root(root, "arm64", "", "aarch64", ["-r", ROOT / "edge/requirements.txt", "-c", ROOT / ".ci/constraints.txt"])


def armhf(root):
    # No constraints apply: Debian fixes these versions, and pip adds only what it lacks.
    debian = "python3-numpy,python3-scipy,python3-soundfile,python3-tqdm,libsoxr0"
    build_root(
        root,
        "armhf",
        debian,
        "armv7l",
        ["--no-deps", "tflite-runtime", "beautifulsoup4", "soupsieve", "typing_extensions"],
    )


@pytest.mark.parametrize(
    ("build", "emulator", "cpu", "part"),
    [
        (arm64, "aarch64", "cortex-a53", "0xd03"),
        (arm64, "aarch64", "cortex-a72", "0xd08"),
        (armhf, "arm", "cortex-a7", "0xc07"),
    ],
    ids=["cortex-a53-litert", "cortex-a72-litert", "cortex-a7-tflite-runtime"],
)
def test_arm_gives_the_labels_of_this_machine(once, model, tmp_path, build, emulator, cpu, part):
    root = once(build.__name__, build)
    # LiteRT crashes if /proc/cpuinfo describes the host. qemu looks for every path under the root first.
    write_text(root / "proc/cpuinfo", "".join(CPU_INFO.format(core, part) for core in range(4)))
    libraries = ":".join(str(path) for name in ("blas", "lapack") for path in root.glob(f"usr/lib/*/{name}"))
    qemu = [
        f"qemu-{emulator}-static",
        "-cpu",
        cpu,
        "-L",
        root,
        "-E",
        f"LD_LIBRARY_PATH={libraries}",
        "-E",
        f"PYTHONPATH={root}/site",
    ]
    audio = write_audio(
        tmp_path / "a.wav", soxr.resample(scene(("tug", 8), ("background", 8), ("tanker", 8)), 16000, 44100), 44100
    )
    python = [*qemu, root / "usr/bin/python3.11"]
    # With no model named, and outside any clone, both commands take the built-in one.
    analyze = [
        *python,
        "-c",
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import uatr.cli; sys.exit(uatr.cli.main())",
    ]
    subprocess.run([*analyze, "analyze", audio, "--output", "out", "--jobs", "1"], cwd=tmp_path, check=True)
    expected = ["vessel"] * 2 + ["background"] * 2 + ["vessel"] * 2
    assert [row["label"] for row in read_csv(tmp_path / "out/windows.csv")] == expected
    piped = [*python, ROOT / "edge/run_stream.py", "--input", audio, "--hop", "4"]
    printed = subprocess.run(piped, cwd=tmp_path, check=True, capture_output=True).stdout.splitlines()
    assert [line["label"] for line in of_type(map(json.loads, printed), "window")] == expected

    options = "--model", model, "--input", audio, "--hop", 4
    there = of_type(
        streamed(*options, command=[*python, ROOT / "edge/run_stream.py"], seconds=300)[0],
        "window",
    )
    here = of_type(streamed(*options)[0], "window")
    assert [line["label"] for line in there] == [line["label"] for line in here]
    assert [line["confidence"] for line in there] == pytest.approx([line["confidence"] for line in here], abs=0.03)
    assert len({line["label"] for line in here}) >= 3
