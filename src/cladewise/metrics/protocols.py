"""Named sets of scoring rules: the papers' formulas, and where each released scorer differs."""

from collections.abc import Callable
from dataclasses import dataclass

from cladewise.records.errors import CladewiseError
from cladewise.records.taxon import ROOT
from cladewise.taxonomy.names import name_key

UNKNOWN = ROOT.name


@dataclass(frozen=True, slots=True)
class Protocol:
    """One set of rules. `spelling` reduces a name to what is compared."""

    name: str
    description: str
    spelling: Callable[[str], str] = name_key
    released_paths: bool = False
    skips_top_level: bool = False
    drops_unanswered: bool = False
    scores_unknown_truth: bool = False
    # When set, an answer must be a row of the taxonomy, and anything else costs this distance.
    penalty: int | None = None

    def label(self, name: str) -> str:
        """The name as it is compared; UNKNOWN for an abstention."""
        label = self.spelling(name)
        return UNKNOWN if label == self.spelling(UNKNOWN) else label


FORMULA = Protocol("formula", "the papers' formulas, on every level")
_PROTOCOLS = (
    FORMULA,
    Protocol(
        "tara",
        "TARA's released scorer: top level skipped, S-POR from the top, nulls removed",
        spelling=str.lower,
        released_paths=True,
        skips_top_level=True,
        drops_unanswered=True,
        scores_unknown_truth=True,
    ),
    Protocol(
        "tara-cub",
        "TARA's released scorer for CUB: top level kept, S-POR from the top, nulls removed",
        spelling=str.lower,
        released_paths=True,
        drops_unanswered=True,
        scores_unknown_truth=True,
    ),
    Protocol(
        "terra",
        "TerraIncognita's released scorer: case matters, null replies left out",
        spelling=str.strip,
        drops_unanswered=True,
        scores_unknown_truth=True,
    ),
    Protocol(
        "fathomnet",
        "FathomNet 2025, inferred from its rules: seven ranks, 12 for a name that is no category",
        spelling=str.strip,
        penalty=12,
    ),
)


def protocol_named(name: str) -> Protocol:
    for protocol in _PROTOCOLS:
        if protocol.name == name.lower():
            return protocol
    choices = ", ".join(protocol.name for protocol in _PROTOCOLS)
    raise CladewiseError(f"There is no protocol '{name}'. Choose one of {choices}.")
