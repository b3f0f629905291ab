"""Examples that, held out, looked clearly like another taxon."""

from collections.abc import Sequence

import numpy as np

from cladewise.guide.reports import Suspect
from cladewise.learning.fitting import Fit
from cladewise.records.example import Example

# How many times likelier than the example's own taxon the other must be.
_SUSPECT_ODDS = 30


def find_suspects(examples: Sequence[Example], fit: Fit) -> tuple[Suspect, ...]:
    """The clearest first."""
    if (held := fit.validation) is None:
        return ()
    odds = held.guess_probabilities / np.maximum(held.own_probabilities, 1e-12)
    suspects = (
        Suspect(examples[held.examples[row]], fit.head.tree.taxa[held.guesses[row]])
        for row in np.argsort(-odds)
        if odds[row] >= _SUSPECT_ODDS and held.guess_probabilities[row] > 0.5
    )
    # An example named to its genus is not wrong for looking like one of that genus's species.
    return tuple(it for it in suspects if not it.example.taxon.contains(it.looks_like))
