"""Fit a head to examples, and calibrate it on them where they allow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cladewise.learning.arrays import Floats, Ints
from cladewise.learning.calibration import Validation, calibrate
from cladewise.learning.defaults import Defaults, blend_mixture, shipped_defaults, situation
from cladewise.learning.folds import hold_out
from cladewise.learning.head import Head
from cladewise.learning.matcher import Matcher
from cladewise.learning.regression import is_worthwhile
from cladewise.learning.rehearsal import Rehearser
from cladewise.learning.tree import Tree


@dataclass(frozen=True)
class Fit:
    """`validation` and `rehearser` are None where the confidence rests on the defaults alone."""

    head: Head
    validation: Validation | None
    rehearser: Rehearser | None


def fit_head(
    tree: Tree,
    views: Floats,
    labels: Ints,
    groups: Ints,
    defaults: Mapping[str, Defaults] | None = None,
) -> Fit:
    """`views` is (examples, views, width). `labels` index `tree.taxa`, each of which occurs.
    Examples with the same number in `groups` are never used to test each other."""
    taxon_count = len(tree.taxa)
    prior = (defaults or shipped_defaults())[situation(labels)]
    regress = is_worthwhile(labels, taxon_count)
    # Views beyond the photo's own (context crops, the regression) have to earn their weight.
    blend: Floats = blend_mixture(views, labels) @ prior.blends
    blend = np.pad(blend, (0, views.shape[1] + regress - len(blend)))
    held = hold_out(views, labels, groups, taxon_count, regress)
    arrays, validation = calibrate(tree, held, prior, blend)
    matcher = Matcher.fit(views, labels, taxon_count, bool(regress and arrays["blend"][-1] > 0))
    arrays |= {
        "centres": matcher.space.centres,
        "whiteners": matcher.space.whiteners,
        "templates": matcher.templates(arrays["blend"]),
        "plain_means": matcher.plain_means,
    }
    rehearser = Rehearser(tree, held, prior, blend) if held and validation else None
    return Fit(Head(tree, arrays), validation, rehearser)
