"""What a guide says of itself, and of a lesson."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cladewise.encoders.weights.model_files import unpinned
from cladewise.learning import sightings
from cladewise.learning.fitting import Fit
from cladewise.learning.groups import group_of
from cladewise.prediction.places import all_records
from cladewise.records.errors import bulleted
from cladewise.records.example import Example
from cladewise.records.taxon import Taxon
from cladewise.store.guide_file import Store
from cladewise.store.schema import AWAITING_REVIEW
from cladewise.taxonomy.tree import Taxonomy
from cladewise.teaching.names import answerable_taxa

# How many times likelier than the example's own taxon the other must be.
_SUSPECT_ODDS = 30


@dataclass(frozen=True)
class TaughtTaxon:
    """`name` tells the taxon from any homonym. `taught_as` is how its examples were labelled,
    and `groups` is how many independent visits or photos they come from."""

    taxon: Taxon
    name: str
    common_name: str
    taught_as: str
    examples: int
    groups: int = 0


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

    The held-out examples came from `held_out_groups` independent groups. `find` names the guide's
    finder. The encoder itself was trained on `trained_on` examples, which cannot be held out.

    With `from_names`, the `taxa` include those without examples. Names alone were right for
    `names_right` of `names_tested` examples, and so have `name_weight` times their usual weight.
    `untaught` is the share of photos that is expected to show none of the taxa, if it was given.
    `awaiting_review` counts the examples of split taxa that nobody has named again.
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
    held_out_groups: int = 0
    find: str | None = None
    trained_on: int = 0
    second_encoder: str | None = None
    from_names: bool = False
    names_tested: int = 0
    names_right: int = 0
    name_weight: float | None = None
    untaught: float | None = None
    awaiting_review: int = 0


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


def info_of(store: Store, taxonomy: Taxonomy | None = None) -> GuideInfo:
    """A caller that has the guide's `taxonomy` gives it, since a large one is slow to read."""
    taxonomy = Taxonomy(store.entries()) if taxonomy is None else taxonomy
    settings, examples = store.settings, store.examples()
    counts = Counter(example.taxon for example in examples)
    groups = Counter(taxon for taxon, _ in {(own.taxon, group_of(own)) for own in examples})
    trained_on = set(settings.trained_on or ())
    labels = {example.taxon: example.name for example in examples}
    taxa = (
        TaughtTaxon(
            taxon,
            taxonomy.unique_name(taxon),
            taxonomy.common_name(taxon),
            labels.get(taxon, taxon.name),
            counts[taxon],
            groups[taxon],
        )
        for taxon in answerable_taxa(examples, taxonomy, settings)
    )
    tested, right, name_weight = settings.name_test or (0, 0, None)
    return GuideInfo(
        encoder=unpinned(settings.encoder),
        context=settings.context,
        recipe=settings.recipe,
        recipe_reason=settings.recipe_reason,
        taxa=tuple(taxa),
        examples=len(examples),
        held_out=settings.held_out,
        held_out_accuracy=settings.held_out_right / settings.held_out
        if settings.held_out
        else None,
        format_version=store.format_version,
        confidence=settings.thresholds[0],
        group_confidence=settings.thresholds[1],
        small_subjects=settings.small_subjects,
        unlabelled=len(store.unlabelled()),
        place_records=sightings.count(all_records(examples, store.occurrences())),
        place_weight=settings.place_weight,
        sensitive=tuple(store.sensitive_taxa()),
        held_out_groups=settings.held_out_groups or settings.held_out,
        find=settings.find,
        trained_on=sum(example.frame in trained_on for example in examples),
        second_encoder=unpinned(settings.second[0]) if settings.second else None,
        from_names=bool(settings.from_names),
        names_tested=int(tested),
        names_right=int(right),
        name_weight=name_weight,
        untaught=settings.untaught,
        awaiting_review=sum(example.named_by == AWAITING_REVIEW for example in examples),
    )


def visits_note(taxa: Sequence[TaughtTaxon]) -> list[str]:
    """How many independent visits each taxon has, where that is not simply its examples."""
    if all(taught.groups == taught.examples for taught in taxa):
        return []
    counts = [
        f"{taught.name}: {taught.groups:,} ({taught.examples:,} examples)"
        + ", too few to test" * (taught.groups < 2)
        for taught in sorted(taxa, key=lambda taught: taught.groups)
        if taught.examples
    ]
    return [bulleted("Frames of one visit or group count as one. Independent visits:", counts)]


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
    return tuple(
        suspect for suspect in suspects if not suspect.example.taxon.contains(suspect.looks_like)
    )
