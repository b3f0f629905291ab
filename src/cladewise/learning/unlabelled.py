"""Let each taxon adopt the unlabelled photos that are plainly its own."""

import numpy as np

from cladewise.learning.arrays import Bools, Floats, Ints

# Chosen on base and validation species, with unequal and untaught species among the photos.
# Further rounds of adoption let mistakes feed on themselves, and gained less than one.
_LEAST_SHARE_OF_USUAL = 0.7
_LEAST_LEAD = 0.15
_USUAL_ROOM = 4


def adopted(scores: Floats, is_taught: Bools) -> tuple[Ints, Ints]:
    """From scores (photos, taxa): the photos that are adopted, and by which taxon.

    A taxon may be absent from the photos, so its best match must also be a good one, by the
    standard of the other taxa's. Of many good matches it takes the better half.
    """
    labels = scores.argmax(axis=1)
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    usual = np.median(scores.max(axis=0)[np.unique(labels)])
    is_plain = (best >= _LEAST_SHARE_OF_USUAL * usual) & (second < (1 - _LEAST_LEAD) * best)
    rows = np.flatnonzero(is_plain & is_taught[labels])
    rows = rows[np.lexsort((-best[rows], labels[rows]))]
    homes = labels[rows]
    room = np.maximum(np.bincount(homes) // 2, _USUAL_ROOM)
    fits = np.arange(len(rows)) - np.searchsorted(homes, homes) < room[homes]
    return rows[fits], homes[fits]
