"""Choose how photos are embedded, by trying the shortcuts on a few of the user's examples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, zip_longest

import numpy as np

from cladewise.encoders.embedding import Embedding
from cladewise.encoders.recipe import FAST, FULL, INT8, Recipe
from cladewise.learning.arrays import Floats, unit
from cladewise.learning.groups import group_of
from cladewise.media.crop import SMALL_SPREAD
from cladewise.records.example import Example
from cladewise.records.taxon import Taxon

Looks = Callable[[Sequence[Example], Recipe], Iterable[tuple[str, Embedding]]]

# On base and validation species, `fast` cost up to 4 points with one example, and 0.3 with five.
_LEAST_GROUPS_EACH = 3
# Smaller guides are seldom used on enough photos for the time to matter.
_LEAST_EXAMPLES = 50
# On those species, what sets one photo's views apart from another's kept a cosine of 0.91 to 0.94
# under `fast`, and one of 0.82 to 0.89 at 140 px, where accuracy falls.
_LEAST_CENTRED_COSINE = 0.88
# Int8 at full size normally keeps views within a cosine of 0.99 of the full recipe's.
_LEAST_COSINE = 0.98
EXAMPLES_FOR_COSINE = 12
# A fifth or more of uncropped field photos have a small subject, and a twentieth of flower photos.
_LEAST_SHARE_OF_SMALL_SUBJECTS = 0.1
_EXAMPLES_FOR_SUBJECTS = 100


def in_turn(examples: Sequence[Example]) -> list[Example]:
    """One of each taxon, then another of each, so that the first few are a fair sample."""
    by_taxon: dict[Taxon, list[Example]] = defaultdict(list)
    for example in sorted(examples, key=lambda example: example.id):
        by_taxon[example.taxon].append(example)
    return [example for turn in zip_longest(*by_taxon.values()) for example in turn if example]


def has_small_subjects(examples: Sequence[Example], recipe: Recipe, looks: Looks) -> bool:
    """Whether so many subjects are small that every photo is worth a second look."""
    whole = [example for example in examples if example.photo.box is None][:_EXAMPLES_FOR_SUBJECTS]
    needed = max(1, int(_LEAST_SHARE_OF_SMALL_SUBJECTS * len(whole)))
    small = (seen for _, seen in looks(whole, recipe) if seen.second_crop(SMALL_SPREAD))
    return len(list(islice(small, needed))) == needed


def are_enough_for_smaller_input(examples: Sequence[Example]) -> bool:
    groups = Counter(taxon for taxon, _ in {(one.taxon, group_of(one)) for one in examples})
    return groups.total() >= _LEAST_EXAMPLES and (
        float(np.median(list(groups.values()))) >= _LEAST_GROUPS_EACH
    )


def quickest_recipe(
    examples: Sequence[Example], looks: Looks, may_shrink: bool
) -> tuple[Recipe, str]:
    """The first recipe that leaves the views much as they are, and a sentence that says why."""
    sample = examples[:EXAMPLES_FOR_COSINE]
    full = dict(looks(sample, FULL))
    if may_shrink:
        cosine = _cosine(full, dict(looks(sample, FAST)), centred=True)
        if cosine >= _LEAST_CENTRED_COSINE and not has_small_subjects(examples, FAST, looks):
            return FAST, f"at {FAST.side} px, photos differ as at full size, to {cosine:.2f}"
    cosine = _cosine(full, dict(looks(sample, INT8)), centred=False)
    why = f"int8 views have a cosine of {cosine:.3f} to the full ones"
    return (INT8 if cosine >= _LEAST_COSINE else FULL), why


def _cosine(full: Mapping[str, Embedding], other: Mapping[str, Embedding], centred: bool) -> float:
    if not full or full.keys() - other.keys():
        return 0

    def stacked(embeddings: Mapping[str, Embedding]) -> Floats:
        return unit(np.stack([embeddings[key].views for key in full]))

    centre = stacked(full).mean(axis=0) if centred else 0
    return float((unit(stacked(full) - centre) * unit(stacked(other) - centre)).sum(axis=-1).mean())
