"""What each aid for few examples adds, with taxa of unequal sizes and some species untaught.

python benchmarks/few_examples.py [--draws 5] [--splits novel]

Most taxa have one example and a quarter have four. Each species, taught or not, has from 0 to 7
unlabelled photos. For forms, pairs of species are taught under one name, with 3 and 2 examples.
"""

import argparse
from contextlib import nullcontext
from unittest import mock

import numpy as np
from photo_sets import UNTAUGHT_SHARE, PhotoSet, load
from trial_guides import as_photos, means_of, new_guide, print_table, top1, wrong

from cladewise import LabelledPhoto
from cladewise.encoders.encoder import Encoder
from cladewise.learning import variation
from cladewise.media.crop import Crop

QUERIES = 4
WITHOUT = {
    "altered copies": mock.patch.object(variation, "is_mostly_single", lambda _: False),
    "the second look": mock.patch.object(Encoder, "gather", lambda _, crop, made: made(Crop())),
    "forms": mock.patch("cladewise.learning.fitting.find_forms", lambda *_: ((), ())),
}


def trial(
    photos: PhotoSet, taxa: list, examples, taught, untaught, pool=None
) -> tuple[float, float]:
    """Top-1 and wrong answers, with each species under its name in `taxa`."""
    truths = [
        [taxa[label] for label in photos.labels[rows]] for rows in (examples, taught, untaught)
    ]
    named = map(
        LabelledPhoto, as_photos(photos.files[examples]), (truth.name for truth in truths[0])
    )
    with new_guide() as guide:
        unlabelled = None if pool is None else as_photos(photos.files[pool])
        guide.teach(named, photos.taxonomy_file, unlabelled=unlabelled)
        known, novel = (
            guide.identify(as_photos(photos.files[rows])) for rows in (taught, untaught)
        )
    errors = wrong(known, truths[1]), wrong(novel, truths[2])
    return top1(known, truths[1]), np.dot((1 - UNTAUGHT_SHARE, UNTAUGHT_SHARE), errors)


def one_draw(photos: PhotoSet, seed: int) -> dict[str, float]:
    rng, count = np.random.default_rng(seed), len(photos.taxa)
    rows = [rng.permutation(np.flatnonzero(photos.labels == label)) for label in range(count)]
    untaught, species = np.split(rng.permutation(count), [round(UNTAUGHT_SHARE * count)])
    queries = [
        np.concatenate([rows[label][-QUERIES:] for label in kind]) for kind in (species, untaught)
    ]
    quarter = len(species) // 4
    few = np.concatenate(
        [rows[label][: 4 if at < quarter else 1] for at, label in enumerate(species)]
    )
    pool = np.concatenate([row[4:-QUERIES][: rng.choice([0, 1, 2, 4, 7, 7])] for row in rows])
    results = {"default": trial(photos, photos.taxa, few, *queries)}
    for aid in ("altered copies", "the second look"):
        with WITHOUT[aid]:
            results[f"without {aid}"] = trial(photos, photos.taxa, few, *queries)
    results["with `--unlabelled`"] = trial(photos, photos.taxa, few, *queries, pool)
    merged, shots = list(photos.taxa), np.full(count, 5)
    for first, second in species[: 2 * quarter].reshape(-1, 2):
        merged[second], shots[first], shots[second] = merged[first], 3, 2
    several = np.concatenate([rows[label][: shots[label]] for label in species])
    for label, patch in (("default", nullcontext()), ("one prototype", WITHOUT["forms"])):
        with patch:
            results[f"two forms, {label}"] = trial(photos, merged, several, *queries)
    return {
        f"{measure}, {label}": figures[at]
        for at, measure in enumerate(("Top-1", "Wrong answers"))
        for label, figures in results.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--sets", default="birds,insects,marine,beetles,field")
    parser.add_argument("--splits", default="novel")
    given, columns = parser.parse_args(), {}
    for name in given.sets.split(","):
        photos = load(name).only(*given.splits.split(","))
        columns[name] = means_of([one_draw(photos, seed) for seed in range(given.draws)])
    print_table("%", columns)


if __name__ == "__main__":
    main()
