"""Start-up time, peak memory, and how time and memory grow with photos and taxa.

python benchmarks/scale.py [--parts start,memory,photos,examples,species,records]

The large cases use tiny stand-in photos whose cached views are synthetic, so they time everything
but the encoder.
"""

import argparse
import csv
import datetime
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from embedding import BASE, SMALL
from photo_sets import DATA, load
from PIL import Image
from processes import Run, cladewise, forget_views, write_table

from cladewise.encoders.cache import Cache
from cladewise.encoders.embedding import Embedding, Subject
from cladewise.encoders.encoder import Encoder, weights_digest
from cladewise.encoders.metadata import NO_SCENE, ExifMaker, SceneMaker
from cladewise.encoders.pipeline import CopyMaker, Maker, Request, process
from cladewise.encoders.recipe import FAST, FULL, VIEW_COUNT
from cladewise.media.crop import Crop

TAXONOMY = DATA / "reference" / "hierarchical" / "inat21_taxonomy.csv"
_WIDTH = 384
Measured = Iterator[tuple[str, Run]]


class SyntheticViews(Maker):
    """Fills the cache as the encoder would. A stand-in photo's first pixel says its species."""

    def __init__(self, key: object, species: int) -> None:
        self._key = key
        self._means = np.random.default_rng(0).standard_normal((species, VIEW_COUNT, _WIDTH), "f4")
        self._noise = np.random.default_rng(1).standard_normal(2**22, "f4") * 3.5

    @property
    def key(self):
        return self._key

    def make(self, frame, crop) -> bytes:
        species, number = (int.from_bytes(frame.image.getpixel((x, 0))) for x in (0, 1))
        start = number * 7919 % (len(self._noise) - self._means[0].size)
        views = self._means[species].ravel() + self._noise[start : start + self._means[0].size]
        return Embedding(views, 224, Subject(0.5, 0.5, 0.2), is_blank=False).pack()


class NoScenes(SceneMaker):
    """Otherwise all the stand-ins of a species would be taken for one visit, and never tested."""

    def make(self, frame, crop) -> bytes:
        return NO_SCENE.tobytes()


def stand_ins(folder: Path, name: str, taxa: int, count: int, teach: bool) -> Path:
    """A table of `count` cached stand-in photos, spread over `taxa` species."""
    with TAXONOMY.open(encoding="utf-8") as table:
        species = [row["species"] for row in csv.DictReader(table)][:: 10_000 // taxa][:taxa]
    (folder / name).mkdir()
    files = [folder / name / f"{number}.bmp" for number in range(count)]
    for number, file in enumerate(files):
        pixels = (number % taxa).to_bytes(3) + (number + 10**6 * teach).to_bytes(3)
        Image.frombytes("RGB", (2, 1), pixels).save(file, dpi=(taxa, taxa))
    cache = Cache(folder / "cache")
    weights = weights_digest(SMALL, cache)
    encoders = (
        Encoder(SMALL, weights, recipe, cache, exact=recipe == FULL, device="cpu")
        for recipe in ((FULL, FAST) if teach else (FAST,))
    )
    makers = [SyntheticViews(encoder.key, taxa) for encoder in encoders]
    makers += [ExifMaker(), NoScenes()]
    requests = (Request(str(file), (Crop(),)) for file in files)
    for _ in process(requests, [*makers, CopyMaker()] if teach else makers, cache):
        pass
    cache.close()
    rows = ((file, species[number % taxa]) for number, file in enumerate(files))
    return write_table(folder / f"{name}.csv", rows)


def teach_stand_ins(folder: Path, taxa: int, each: int) -> Run:
    table = stand_ins(folder, f"examples-{taxa}-{each}", taxa, taxa * each, teach=True)
    guide = ("--guide", folder / f"{taxa}-{each}.guide", "--encoder", SMALL)
    return cladewise("teach", table, "--taxonomy", TAXONOMY, *guide, cache=folder / "cache")


def start(folder: Path) -> Measured:
    for arguments in (("--help",), ("identify", "--help")):
        runs = sorted((cladewise(*arguments) for _ in range(7)), key=lambda run: run.seconds)
        yield f"`{' '.join(arguments)}` (median of 7)", runs[3]
    birds = load("birds", 5)
    names = (birds.taxa[label].name for label in birds.labels)
    table = write_table(folder / "birds.csv", zip(birds.files, names, strict=True))
    for guide in ("first.guide", "second.guide"):
        run = cladewise(
            "teach", table, "--taxonomy", birds.taxonomy_file, "--guide", folder / guide
        )
    yield "Teach 99 bird species of 5 photos, views cached", run


def memory(folder: Path) -> Measured:
    birds, cache, guide = load("birds", 30), folder / "base-cache", folder / "base.guide"
    examples = birds.draw(np.arange(15), 5, np.random.default_rng(0))[0]
    table = write_table(
        folder / "few.csv",
        ((birds.files[example], birds.taxa[birds.labels[example]].name) for example in examples),
    )
    yield (
        "Base: first teach, building its graphs",
        cladewise("teach", table, "--guide", guide, "--encoder", BASE, cache=cache),
    )
    yield from memory_of_identify(guide, cache, folder)


def memory_of_identify(guide: Path, cache: Path, folder: Path) -> Measured:
    """With the `fastest` recipe whatever the guide chose, so that 5,000 photos take minutes."""
    with closing(sqlite3.connect(guide)) as database, database:
        database.execute("UPDATE settings SET value = '\"fastest\"' WHERE name = 'recipe'")
    files = [*load("birds", 30).files, *load("insects", 30).files]
    cladewise("identify", files[0], "--guide", guide, cache=cache)  # Builds the graph.
    for count in (500, 5000):
        forget_views(cache)
        table = write_table(folder / "many.csv", ((file, "") for file in files[:count]))
        yield (
            f"Base: identify {count:,} photos",
            cladewise("identify", table, "--guide", guide, cache=cache),
        )


def photos(folder: Path) -> Measured:
    teach_stand_ins(folder, 1000, 4)
    for count in (10_000, 100_000):
        table = stand_ins(folder, f"photos-{count}", 1000, count, teach=False)
        options = ("--guide", folder / "1000-4.guide", "--output", folder / "results.csv")
        run = cladewise("identify", table, *options, cache=folder / "cache")
        yield f"Decide again on {count:,} cached photos, 1,000 taxa", run


def examples(folder: Path) -> Measured:
    for each in (30, 304):
        yield f"Teach 79 taxa, {79 * each:,} cached examples", teach_stand_ins(folder, 79, each)


def species(folder: Path) -> Measured:
    for taxa in (1000, 10_000):
        yield f"Teach {taxa:,} species of 5 cached examples", teach_stand_ins(folder, taxa, 5)


def records(folder: Path) -> Measured:
    """Made-up records of 1,000 species over the whole globe, in all the columns of GBIF's."""
    teach_stand_ins(folder, 1000, 4)
    with TAXONOMY.open(encoding="utf-8") as table:
        species = [row["species"] for row in csv.DictReader(table)][::10]
    header, sample = (DATA / "reference/formats/gbif_simple.csv").read_text("utf-8").split("\n")[:2]
    row = dict(zip(header.split("\t"), sample.split("\t"), strict=True))
    rng = np.random.default_rng(0)
    guide, file = ("--guide", folder / "1000-4.guide"), folder / "records.csv"
    for count in (100_000, 1_000_000):
        with file.open("w", encoding="utf-8") as table:
            print(header, file=table)
            for label, north, east, day in rng.uniform(
                (0, -60, -180, 0), (1000, 70, 180, 9000), (count, 4)
            ):
                name, date = species[int(label)], datetime.date.fromordinal(730_000 + int(day))
                row |= {"scientificName": f"{name} L.", "species": name, "genus": name.split()[0]}
                row |= {"decimalLatitude": f"{north:.5f}", "decimalLongitude": f"{east:.5f}"}
                print("\t".join((row | {"eventDate": str(date)}).values()), file=table)
        run = cladewise("teach", "--occurrences", file, *guide, cache=folder / "cache")
        yield f"Add {count:,} GBIF records to a guide of 1,000 taxa", run
    table = stand_ins(folder, "placed", 1000, 1000, teach=False)
    run = cladewise("identify", table, *guide, "--at", "50,10", cache=folder / "cache")
    yield "Decide on 1,000 cached photos with those records", run


def main() -> None:
    parts = {part.__name__: part for part in (start, memory, photos, examples, species, records)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default=",".join(parts))
    chosen = parser.parse_args().parts.split(",")
    print("| Command | Seconds | Peak GB |\n|---|---:|---:|")
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            for label, run in parts[name](Path(folder)):
                print(f"| {label} | {run.seconds:.2f} | {run.peak_gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
