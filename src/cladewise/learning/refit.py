"""Take in new examples at once, keeping the calibration of an earlier head."""

import numpy as np

from cladewise.learning.arrays import Floats, Ints
from cladewise.learning.head import Head
from cladewise.learning.matcher import Aids, Matcher
from cladewise.learning.tree import Tree
from cladewise.learning.variation import Variation


def refit(
    head: Head,
    tree: Tree,
    views: Floats,
    labels: Ints,
    variation: Variation | None = None,
    unlabelled: Floats | None = None,
) -> Head:
    """One fit in place of cross-validation's eleven or more."""
    blend = head.arrays["blend"]
    departures = variation.departures if variation else None
    has_forms = len(head.arrays["owners"]) > 0
    regress = bool(len(blend) > views.shape[1] and blend[-1] > 0)
    aids = Aids(blend, departures, unlabelled, has_forms)
    matcher = Matcher.fit(views, labels, len(tree.taxa), regress, aids)
    known = dict(zip(head.tree.taxa, head.arrays["tightness"], strict=True))
    tightness = np.array([known.get(it, 0) for it in tree.taxa], np.float32)
    return Head(tree, {**head.arrays, **matcher.arrays(blend), "tightness": tightness})
