"""Time whole processes, and see how much memory they take."""

import csv
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gigabytes: float


# Each library has its own switch, and OpenVINO needs the first two.
_AVX2_ONLY = {
    "OV_CPU_MAX_ISA": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}

# A child's peak counts its parent's memory at the fork, so a small go-between starts it.
_GO_BETWEEN = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - started} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed(*arguments: object, cache: Path | None = None, avx2: bool = False, code: int = 0) -> Run:
    """Run Python with these arguments, on Linux or macOS. `code` is the exit code to expect."""
    environment = os.environ | ({"CLADEWISE_CACHE": str(cache)} if cache else {})
    environment |= _AVX2_ONLY if avx2 else {}
    with tempfile.NamedTemporaryFile("r") as figures:
        command = [
            sys.executable,
            "-c",
            _GO_BETWEEN,
            figures.name,
            sys.executable,
            *map(str, arguments),
        ]
        finished = subprocess.run(command, env=environment, capture_output=True, text=True)
        if finished.returncode != code:
            raise SystemExit(f"{arguments} failed:\n{finished.stderr}")
        seconds, peak = map(float, figures.read().split())
    return Run(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)


def cladewise(*arguments: object, cache: Path | None = None, avx2: bool = False) -> Run:
    return timed("-m", "cladewise", *arguments, cache=cache, avx2=avx2)


def forget_views(cache: Path) -> None:
    """Make the cache of views cold, and leave the model's graphs warm."""
    for file in cache.glob("views-*"):
        file.unlink()


def write_table(path: Path, rows) -> Path:
    with path.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows([("path", "scientific_name"), *rows])
    return path
