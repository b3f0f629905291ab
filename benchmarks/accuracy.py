"""Accuracy and honesty of the default settings, beside DINOv2+kNN.

python benchmarks/accuracy.py [--shots 5] [--encoder NAME] [--sets birds,field]
"""

import argparse
import sys
from collections import defaultdict

import numpy as np
from embedding import SMALL, with_views
from photo_sets import ALL_SETS, FIVE_SETS, PhotoSet, load
from trial_guides import (
    as_photos,
    defaults_without,
    exactly_right,
    print_table,
    taught_guide,
    top1,
    truths_of,
    wrong,
)

from cladewise.learning.arrays import unit
from cladewise.learning.matcher import PLAIN_VIEW
from cladewise.taxonomy.distance import tree_distance

UNTAUGHT_SHARE = 0.2
FOREIGN_PHOTOS, FOREIGN_DRAWS = 250, 1


def knn_guesses(examples: np.ndarray, labels: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """DINOv2's own protocol: the last class token, 10 neighbours, votes of exp(cosine / 0.07)."""
    cosines = unit(queries[:, PLAIN_VIEW]) @ unit(examples[:, PLAIN_VIEW]).T
    votes = np.exp(cosines / 0.07) * (cosines >= np.sort(cosines, axis=1)[:, [-10]])
    return (votes @ np.eye(labels.max() + 1)[labels]).argmax(axis=1)


def all_taught(photos: PhotoSet, shots: int, encoder: str, seed: int) -> dict[str, float]:
    examples, queries = photos.draw(np.arange(len(photos.taxa)), shots, np.random.default_rng(seed))
    truths, files = truths_of(photos, queries), as_photos(photos.files[queries])
    with taught_guide(photos, examples, encoder) as guide:
        answers, nearest = guide.identify(files), guide.identify(files, decide="nearest")
    knn = knn_guesses(photos.views[examples], photos.labels[examples], photos.views[queries])
    return {
        "Top-1, DINOv2+kNN": 100 * np.mean(knn == photos.labels[queries]),
        "Top-1, Cladewise": top1(answers, truths),
        "Tree distance, best guess": np.mean(
            [tree_distance(a.best_guess.taxon, t) for a, t in zip(answers, truths, strict=True)]
        ),
        "Tree distance, `--decide nearest`": np.mean(
            [tree_distance(a.taxon, t) for a, t in zip(nearest, truths, strict=True)]
        ),
    }


def some_untaught(photos: PhotoSet, shots: int, encoder: str, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    species = rng.permutation(len(photos.taxa))[round(UNTAUGHT_SHARE * len(photos.taxa)) :]
    examples, taught = photos.draw(np.sort(species), shots, rng)
    untaught = np.flatnonzero(~np.isin(photos.labels, species))
    with taught_guide(photos, examples, encoder) as guide:
        known, novel = (guide.identify(as_photos(photos.files[it])) for it in (taught, untaught))
        figures = {
            "Wrong answers": (1 - UNTAUGHT_SHARE) * wrong(known, truths_of(photos, taught))
            + UNTAUGHT_SHARE * wrong(novel, truths_of(photos, untaught)),
            "Taught photos right to species": exactly_right(known, truths_of(photos, taught)),
        }
        # The field set spans two kingdoms, so no other set is foreign to it.
        for other in FIVE_SETS if photos.name in FIVE_SETS and seed < FOREIGN_DRAWS else ():
            if other != photos.name:
                files = rng.choice(load(other).files, FOREIGN_PHOTOS, replace=False)
                unknown = [it.status == "unknown" for it in guide.identify(as_photos(files))]
                figures[f"Unknown on photos of {other}"] = 100 * np.mean(unknown)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shots", type=int, default=5)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--encoder", default=SMALL)
    parser.add_argument("--sets", default=",".join(ALL_SETS))
    given = parser.parse_args()
    columns = {}
    for name in given.sets.split(","):
        photos, figures = with_views(load(name), given.encoder), defaultdict(list)
        with defaults_without(name):
            for seed in range(given.draws):
                for protocol in (all_taught, some_untaught):
                    for row, value in protocol(photos, given.shots, given.encoder, seed).items():
                        figures[row].append(value)
        print(name, "is done", file=sys.stderr)
        columns[name] = {row: np.mean(values) for row, values in figures.items()}
    print_table(f"{given.shots} example(s) each", columns, digits=2)


if __name__ == "__main__":
    main()
