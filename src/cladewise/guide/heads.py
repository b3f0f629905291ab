"""Fit heads to examples, and keep them as safetensors, which can hold nothing but numbers."""

from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from cladewise.learning.arrays import Floats
from cladewise.learning.fitting import Fit, fit_head
from cladewise.learning.head import Head
from cladewise.learning.tree import Tree
from cladewise.records.example import Example

# Raise this whenever a head's arrays change their meaning. Guides then fit theirs again.
_VERSION = 2


def head_name(fingerprint: str) -> str:
    return f"{fingerprint}/{_VERSION}"


def fit_examples(examples: Sequence[Example], views: Floats) -> Fit:
    taxa = sorted({example.taxon for example in examples})
    number = {taxon: at for at, taxon in enumerate(taxa)}
    labels = np.array([number[example.taxon] for example in examples])
    # Boxes in one frame share their light and their context crops, so they are one group.
    groups = np.unique([it.photo.group or it.frame for it in examples], return_inverse=True)[1]
    return fit_head(Tree(taxa), views, labels, groups)


def pack(head: Head) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in head.arrays.items()}
    return safetensors.numpy.save(arrays)


def unpack(tree: Tree, packed: bytes | None) -> Head | None:
    """None if there is no head, or it is damaged. It can always be fitted again."""
    try:
        arrays = safetensors.numpy.load(packed or b"")
        return Head(tree, arrays) if len(arrays["templates"]) == len(tree.taxa) else None
    except (safetensors.SafetensorError, KeyError):
        return None
