"""Choose the fastest recipe that does as well as the full one on the user's own examples."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from cladewise.encoders.recipe import FAST, FULL, INT8, Recipe
from cladewise.learning.arrays import Floats, unit
from cladewise.learning.fitting import Fit
from cladewise.records.example import Example
from cladewise.records.taxon import Taxon

_MOST_EXAMPLES = 600
_MOST_TAXA = 120
# With fewer held-out examples than this, a loss of a few points could not be seen.
_LEAST_HELD_OUT = 50
_MOST_LOSS = 0.01
# On base birds, a smaller input cost the small encoder 1.4 points of species answers and added 0.7
# of wrong ones, which no check on a few hundred examples could see. The base encoder lost less.
_LEAST_WIDTH = 768
# Int8 at full size normally keeps views within a cosine of 0.99 of the full recipe's.
_LEAST_COSINE = 0.98


@dataclass(frozen=True)
class Trial:
    """One recipe on the sample of examples."""

    views: Floats
    fit: Fit


def sample_for_check(examples: Sequence[Example]) -> list[Example]:
    """All of a small guide; of a large one, as many as are needed, evenly over its taxa."""
    by_taxon: dict[Taxon, list[Example]] = defaultdict(list)
    for example in sorted(examples, key=lambda it: it.id):
        by_taxon[example.taxon].append(example)
    if len(examples) <= _MOST_EXAMPLES:
        return sorted(examples, key=lambda it: it.id)
    taxa = sorted(by_taxon.values(), key=lambda it: len(it) == 1)[:_MOST_TAXA]
    in_turn = [it for turn in zip_longest(*taxa) for it in turn if it]
    return sorted(in_turn[:_MOST_EXAMPLES], key=lambda it: it.id)


def choose_recipe(try_out: Callable[[Recipe], Trial]) -> tuple[Recipe, str]:
    """The recipe, and a sentence that says why."""
    full = try_out(FULL)
    held = full.fit.validation
    if full.views.shape[-1] < _LEAST_WIDTH:
        why = "this encoder is too small for a smaller input"
    elif held is None or len(held.examples) < _LEAST_HELD_OUT:
        why = "too few examples to check a smaller input on"
    else:
        # Expected accuracy moves smoothly, so it shows a loss far sooner than a count of hits.
        fast = try_out(FAST).fit.validation
        change = -1.0
        if fast is not None and np.array_equal(fast.examples, held.examples):
            change = float(np.mean(fast.own_probabilities - held.own_probabilities))
        why = f"a smaller input changed held-out accuracy by {100 * change:+.1f} points"
        if change >= -_MOST_LOSS:
            return FAST, why
    views = try_out(INT8).views
    cosine = (
        (unit(views) * unit(full.views)).sum(axis=-1).mean()
        if views.shape == full.views.shape
        else 0
    )
    why += f"; int8 views have a cosine of {cosine:.3f} to the full ones"
    return (INT8 if cosine >= _LEAST_COSINE else FULL), why
