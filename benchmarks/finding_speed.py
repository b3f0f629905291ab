"""Time `identify` on raw camera-trap frames against plain PyTorch, and see how its memory grows.

python benchmarks/finding_speed.py [--frames 200] [--memory-frames 500 5000]

The frames are Panama's, enlarged to 4 megapixels. Every run is a whole process with a cold cache of
views. The peer, DETR-ResNet-50 and then DINOv2-base on each box, stands in for MegaDetector with
SpeciesNet. The mostly empty card is California's, whose false triggers are real.
"""

import argparse
import csv
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from photo_sets import DATA
from PIL import Image
from processes import Run, cladewise, forget_views, timed

PANAMA = DATA / "photos" / "traps_panama"
CALIFORNIA = DATA / "photos" / "traps_california"
PIXELS = 4_000_000
PEER = Path(__file__).with_name("peer_finder.py")


def write_examples(rows: list[dict[str, str]], folder: Path) -> list[dict[str, str]]:
    """Copy the first two visits of each species. Returns the rows of the other visits."""
    taught: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        name, visit = row["scientific_name"], row["group"]
        if name != "empty" and visit not in taught[name] and len(taught[name]) < 2:
            taught[name].append(visit)
        if visit in taught[name]:
            (folder / name).mkdir(parents=True, exist_ok=True)
            shutil.copy(PANAMA / row["path"], folder / name)
    visits = {visit for own in taught.values() for visit in own}
    return [row for row in rows if row["group"] not in visits]


def mostly_empty(count: int) -> list[dict[str, str]]:
    """Nine tenths are empty. Each kind comes in the order of its files."""
    with (CALIFORNIA / "labels.csv").open(encoding="utf-8", newline="") as table:
        rows = sorted(csv.DictReader(table), key=lambda row: row["path"])
    rows = [{**row, "path": CALIFORNIA / row["path"], "site": "California"} for row in rows]
    empties = [row for row in rows if row["scientific_name"] == "empty"][: count - count // 10]
    return empties + [row for row in rows if row["scientific_name"] != "empty"][: count // 10]


def write_cards(rows: list[dict[str, str]], count: int, folder: Path) -> list[Path]:
    """Beyond the set's own frames, each comes again at the same camera with other bytes."""
    files = []
    for number in range(count):
        copy, row = number // len(rows), rows[number % len(rows)]
        file = folder / row["site"] / f"{copy}_{Path(row['path']).name}"
        file.parent.mkdir(parents=True, exist_ok=True)
        if copy:
            file.write_bytes(files[number % len(rows)].read_bytes() + bytes(copy))
        else:
            with Image.open(PANAMA / row["path"]) as image:
                scale = (PIXELS / (image.width * image.height)) ** 0.5
                size = (round(image.width * scale), round(image.height * scale))
                enlarged = image.resize(size, Image.Resampling.BICUBIC)
                enlarged.save(file, quality=90, exif=image.getexif())
        files.append(file)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=200, help="for the race with the peer")
    parser.add_argument("--memory-frames", type=int, nargs="*", default=[500, 5000])
    parser.add_argument("--avx2", action="store_true", help="use no later instructions")
    options = parser.parse_args()
    with (PANAMA / "labels.csv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table))
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        guide, cache, cards = work / "panama.guide", work / "cache", work / "cards"
        asked = write_examples(rows, work / "examples")
        cladewise(
            *("teach", work / "examples", "--guide", guide, "--find", "animals"),
            *("--taxonomy", PANAMA / "taxonomy.csv"),
            cache=cache,
            avx2=options.avx2,
        )

        def identify(count: int, rows: list[dict[str, str]] = asked) -> tuple[Run, list[Path]]:
            shutil.rmtree(cards, ignore_errors=True)
            files = write_cards(rows, count, cards)
            forget_views(cache)
            arguments = ("identify", cards, "--guide", guide, "--output", work / f"{count}.csv")
            run = cladewise(*arguments, cache=cache, avx2=options.avx2)
            print(f"Cladewise, {count} frames: {describe(run, count)}", flush=True)
            return run, files

        def run_peer(files: list[Path]) -> Run:
            (work / "frames.txt").write_text("\n".join(map(str, files)), encoding="utf-8")
            return timed(PEER, work / "frames.txt", work / "peer.npy", avx2=options.avx2)

        if options.frames:
            ours, files = identify(options.frames)
            run_peer(files[:1])  # So that no download is timed.
            peer = run_peer(files)
            boxes = len(np.load(work / "peer.npy"))
            print(f"PyTorch, {len(files)} frames and {boxes} boxes: {describe(peer, len(files))}")
            print(f"Cladewise runs at {peer.seconds / ours.seconds:.1f} times the peer's rate.")
        for count in options.memory_frames:
            busy, _ = identify(count)
            sparse, _ = identify(count, mostly_empty(count))
            print(f"A mostly empty card runs at {busy.seconds / sparse.seconds:.1f} times that.")


def describe(run: Run, count: int) -> str:
    return f"{count / run.seconds:.2f} frames a second, {run.peak_gigabytes:.2f} GB at the peak"


if __name__ == "__main__":
    main()
