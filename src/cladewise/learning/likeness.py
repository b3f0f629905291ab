"""Group photos by likeness alone, with no examples."""

import numpy as np

from cladewise.learning.arrays import Floats, Ints, unit

# The class token tells most taxa apart, and the patches those that are seen in any pose.
_VIEWS = (1, 3, 5)
_MOST_CLUSTERED = 2000
_PHOTOS_AT_ONCE = 4096


def groups_by_likeness(views: Floats) -> list[Ints]:
    """Each group's rows, the most typical first; the largest group first.

    There are more groups than likely taxa, since naming one taxon twice is easier than sorting a
    mixed group.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(views) < 3:
        return [np.array([it]) for it in range(len(views))]
    sample = unit(views[:: -(-len(views) // _MOST_CLUSTERED), _VIEWS])
    centre = sample.mean(axis=0)

    def features(some: Floats) -> Floats:
        return unit((some - centre).reshape(len(some), -1))

    known = features(sample)
    distances = np.sqrt(np.maximum(2 - 2 * known @ known.T, 0))[np.triu_indices(len(known), 1)]
    found = fcluster(linkage(distances, "ward"), round((3 * len(known)) ** 0.5), "maxclust")
    means = unit(np.stack([known[found == it].mean(axis=0) for it in np.unique(found)]))
    parts = (
        views[at : at + _PHOTOS_AT_ONCE, _VIEWS] for at in range(0, len(views), _PHOTOS_AT_ONCE)
    )
    likeness = np.concatenate([features(unit(it)) @ means.T for it in parts])
    order = np.argsort(-likeness.max(axis=1), kind="stable")
    homes = likeness.argmax(axis=1)[order]
    return sorted((order[homes == it] for it in np.unique(homes)), key=len, reverse=True)
