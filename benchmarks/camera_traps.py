"""The main job on real cards: visits in species folders, with no table, and the rest to name.

python benchmarks/camera_traps.py [--set panama|california] [--no-find] [--empties 10] [--draws 10]

On Panama each site is searched with a finder that was fitted without it.
"""

import argparse
import csv
import functools
import hashlib
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np
from photo_sets import DATA
from trial_guides import means_of, print_table

from cladewise import Guide, Identification
from cladewise.detection import finders
from cladewise.detection.animals import AnimalFinder, patches
from cladewise.formats.checklists.taxonomy_table import read_taxonomy
from cladewise.records.taxon import NO_ORGANISM

VISITS_TAUGHT = {"panama": 2, "california": 5}
PATCH_FEATURES: dict[bytes, np.ndarray | None] = {}


def remembered_features(frame, encoder, compute=patches.patch_features):
    """The draws share their frames. A run on Panama takes 8 GB of memory."""
    key = hashlib.sha1(frame.image.tobytes()).digest()
    if key not in PATCH_FEATURES:
        PATCH_FEATURES[key] = compute(frame, encoder)
    return PATCH_FEATURES[key]


class FinderOfOtherSites:
    """Hands each Panama frame to the finder of its fold. Frames' names tell their sites."""

    def __init__(self, resources, learnt=None) -> None:
        self._finders = {
            site: finder
            for sites, arrays in arrays_by_fold()
            for finder in [AnimalFinder(resources, arrays)]
            for site in sites
        }
        self._sites = {Path(row["path"]).name: row["site"] for row in rows_of("panama")}

    def find(self, media):
        finders = [self._finders[self._sites[Path(frame.whole.file).name]] for frame in media]
        found = {
            finder: finder.find([frame for frame, own in zip(media, finders) if own is finder])  # noqa: B905
            for finder in set(finders)
        }
        return (next(found[finder]) for finder in finders)


@functools.cache
def arrays_by_fold() -> list[tuple[set[str], bytes]]:
    from fit_finder import left_out_folds

    return [({frame.photo.site for frame in frames}, arrays) for frames, arrays in left_out_folds()]


@functools.cache
def rows_of(name: str) -> list[dict[str, str]]:
    with (DATA / "photos" / f"traps_{name}" / "labels.csv").open(encoding="utf-8") as table:
        return list(csv.DictReader(table))


def drawn(name: str, empties: int, rng: np.random.Generator) -> tuple[list[dict], set[str]]:
    """The rows to teach, and their visits. A taxon with few visits keeps one to be asked about."""
    rows, visits = rows_of(name), defaultdict(set)
    for row in rows:
        visits[row["scientific_name"]].add(row["group"])
    taught = {
        visit
        for taxon, own in sorted(visits.items())
        if taxon != "empty"
        for visit in rng.permutation(sorted(own))[: min(VISITS_TAUGHT[name], max(1, len(own) - 1))]
    }
    animals = [row for row in rows if row["group"] in taught and row["scientific_name"] != "empty"]
    blank = [row for row in rows if row["scientific_name"] == "empty"]
    blank = [row for row in blank if row["group"] in taught] or blank
    chosen = [blank[at] for at in rng.permutation(len(blank))[:empties]]
    return animals + chosen, taught | {row["group"] for row in chosen}


def one_draw(given: argparse.Namespace, seed: int, scratch: Path) -> dict[str, float]:
    source = DATA / "photos" / f"traps_{given.set}"
    examples, taught = drawn(given.set, given.empties, np.random.default_rng(seed))
    for row in examples:
        (scratch / "examples" / row["scientific_name"]).mkdir(parents=True, exist_ok=True)
        shutil.copy(source / row["path"], scratch / "examples" / row["scientific_name"])
    guide, find = Guide.create(scratch / "trial.guide"), "animals" if given.find else None
    guide.teach(scratch / "examples", source / "taxonomy.csv", find=find)
    asked = [row for row in rows_of(given.set) if row["group"] not in taught]

    def figures_at(confidence: float | None) -> dict[str, float]:
        firsts: dict[str, Identification] = {}
        for answer in guide.identify(source / "cameras", confidence=confidence):
            firsts.setdefault(f"cameras/{answer.photo.path}", answer)
        return scored([firsts[row["path"]] for row in asked], asked, source)

    figures = figures_at(None)
    for confidence in given.also_at:
        other = figures_at(confidence)
        for title in ("Wrong, all frames", "Animal visits named exactly"):
            figures[f"{title}, at confidence {confidence}"] = other[title]
    if given.promises and (promised := guide.evaluate().figures):
        figures["Promised top-1"] = 100 * promised["top_1"].value
        figures["Promised wrong answers"] = 100 * promised["wrong_rate"].value
    return figures | {"Visits that teach counted": sum(own.groups for own in guide.info().taxa)}


def scored(answers: list[Identification], rows: list[dict], source: Path) -> dict[str, float]:
    taxonomy = read_taxonomy(source / "taxonomy.csv")
    names = [row["scientific_name"] for row in rows]
    truths = [NO_ORGANISM if name == "empty" else taxonomy.resolve(name) for name in names]
    pairs = list(zip(answers, truths, strict=True))
    is_animal, visits = np.array(names) != "empty", np.array([row["group"] for row in rows])
    is_empty = np.array([answer.status == "empty" for answer in answers])
    guessed = np.array([[own.taxon for own in one.guesses] == [truth] for one, truth in pairs])
    wrong = np.array([not one.taxon.contains(truth) for one, truth in pairs])
    exact = np.array([one.taxon == truth for one, truth in pairs]) & is_animal
    shares = {
        "Top-1, animal frames": guessed[is_animal],
        "Top-1, all frames": np.where(is_empty, ~is_animal, guessed),
        "Wrong, animal frames": wrong[is_animal],
        "Wrong, all frames": wrong,
        "Animal frames kept": ~is_empty[is_animal],
        "Empty frames dropped": is_empty[~is_animal],
        "Animal frames named exactly": exact[is_animal],
        # More than half of its animal frames.
        "Animal visits named exactly": [
            exact[is_animal & (visits == visit)].mean() > 0.5 for visit in set(visits[is_animal])
        ],
    }
    return {title: 100 * np.mean(share) for title, share in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=VISITS_TAUGHT, default="panama")
    parser.add_argument("--no-find", dest="find", action="store_false")
    parser.add_argument("--no-promises", dest="promises", action="store_false")
    parser.add_argument("--empties", type=int, default=0)
    parser.add_argument("--also-at", type=float, nargs="*", default=[], metavar="CONFIDENCE")
    parser.add_argument("--draws", type=int, default=10)
    given, draws = parser.parse_args(), []
    left_out = {"panama": FinderOfOtherSites}.get(given.set, AnimalFinder)
    with (
        mock.patch.object(finders, "resolve_name", lambda _: left_out),
        mock.patch.object(patches, "patch_features", remembered_features),
    ):
        for seed in range(given.draws):
            with tempfile.TemporaryDirectory() as scratch:
                draws.append(one_draw(given, seed, Path(scratch)))
    print_table(f"%, mean of {given.draws} draws", {given.set: means_of(draws)})


if __name__ == "__main__":
    main()
