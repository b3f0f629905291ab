"""What a guide says of itself, and of a lesson."""

from dataclasses import dataclass

from cladewise.records.example import Example
from cladewise.records.taxon import Taxon


@dataclass(frozen=True)
class TaughtTaxon:
    """`name` tells the taxon from any homonym. `taught_as` is how its examples were labelled."""

    taxon: Taxon
    name: str
    common_name: str
    taught_as: str
    examples: int


@dataclass(frozen=True)
class GuideInfo:
    """`held_out` examples were tested by cross-validation, and `held_out_accuracy` of them were
    taken for their own taxon. With none, confidence rests on defaults fitted on other species.
    Unless another is given, a taught taxon needs `confidence` and any other `group_confidence`.

    `recipe` is how photos are embedded unless the speed is exact; `recipe_reason` says why. With
    `small_subjects`, every photo gets a second, zoomed look.

    `place_records` counts occurrences and examples with places, once for each taxon, day and tenth
    of a degree. `place_weight` is None where it could not be fitted, and the default applies.
    The places of `sensitive` taxa are coarsened in every export.
    """

    encoder: str
    context: bool
    recipe: str
    recipe_reason: str
    taxa: tuple[TaughtTaxon, ...]
    examples: int
    held_out: int
    held_out_accuracy: float | None
    format_version: int
    confidence: float
    group_confidence: float
    small_subjects: bool
    unlabelled: int
    place_records: int
    place_weight: float | None
    sensitive: tuple[Taxon, ...] = ()


@dataclass(frozen=True)
class Suspect:
    """An example that, held out, looked clearly like another taxon."""

    example: Example
    looks_like: Taxon


@dataclass(frozen=True)
class TeachReport:
    """`repeated` photos were examples already. `failed` says which were left out, and why."""

    added: int
    repeated: int
    failed: tuple[str, ...]
    suspects: tuple[Suspect, ...]
    notes: tuple[str, ...]
