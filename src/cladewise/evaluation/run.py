"""Put a trial's figures, advice and words together."""

from collections import Counter
from contextlib import suppress

from cladewise.evaluation import wording
from cladewise.evaluation.advice import Adviser
from cladewise.evaluation.bound import bound_of, remembered
from cladewise.evaluation.cases import Trial
from cladewise.evaluation.figures import Tally
from cladewise.evaluation.results import Evaluation
from cladewise.learning.fitting import Fit
from cladewise.learning.groups import group_of
from cladewise.prediction.options import IdentifyOptions
from cladewise.records.errors import CladewiseError
from cladewise.records.identification import LEAST_GROUPS, Thresholds
from cladewise.records.taxon import NO_ORGANISM, NOT_WILDLIFE
from cladewise.teaching.reports import info_of, visits_note
from cladewise.teaching.revision import Revision

_USUAL_MAX_ERROR = 0.05
_LOPSIDED_SHARE = 0.5


def evaluation_of(
    revision: Revision, fit: Fit, trial: Trial, options: IdentifyOptions
) -> Evaluation:
    photos = {case.example.id: case.example for case in trial.cases}.values()
    n, groups = len(photos), len(set(map(group_of, photos)))
    finds = bool(revision.settings.find)
    tells_empties = not trial.is_cross_validated if finds else NO_ORGANISM in revision.tree.number
    tally = Tally(trial, tells_empties) if groups >= LEAST_GROUPS else None
    figures, adviser = tally.figures() if tally else {}, Adviser(revision, trial.cases)
    thresholds = Thresholds(*revision.settings.thresholds).unless_given(options.confidence)
    notes, bound = list(trial.notes), None
    if trial.is_cross_validated:
        notes += visits_note(info_of(revision.store, revision.taxonomy).taxa) + _lopsided(revision)
        columns = remembered(revision, trial, options.prior)
        with suppress(CladewiseError):
            bound = bound_of(revision, columns, _USUAL_MAX_ERROR, options)
    notes += _untested(revision, trial)
    if photos and not any(photo.photo.group or photo.inferred_group for photo in photos):
        notes.append(
            "No photo has a group, and none seemed to come from one visit. If some show one animal "
            "or tray, these figures are too good: give them a group column."
        )
    if photos and all(photo.photo.latitude is None for photo in photos):
        notes.append("No photo has a place, so the figures with and without place are the same.")
    return Evaluation(
        guide=revision.store.path.name,
        verdict=wording.verdict(figures, thresholds, groups, LEAST_GROUPS),
        method=wording.method(revision, trial, n, groups, options.prior),
        confidence=thresholds.taught,
        group_confidence=thresholds.group,
        n=n,
        groups=groups,
        figures=figures,
        ranks=tally.ranks() if tally else {},
        reliability=tally.reliability() if tally else (),
        trade_offs=tally.trade_offs(thresholds) if tally else (),
        bound=bound,
        confusions=adviser.confusions(),
        suspects=adviser.suspects(fit),
        needs=adviser.needs(),
        notes=tuple(notes),
    )


def _lopsided(revision: Revision) -> list[str]:
    """A note, if a quarter of the taxa have most of the independent examples."""
    groups = {(example.taxon, group_of(example)) for example in revision.examples}
    counts = Counter(taxon for taxon, _ in sorted(groups) if taxon not in NOT_WILDLIFE)
    commonest = dict(counts.most_common(len(counts) // 4))
    if (share := sum(commonest.values()) / max(counts.total(), 1)) <= _LOPSIDED_SHARE:
        return []
    names = [revision.taxonomy.unique_name(taxon) for taxon in commonest]
    return [
        f"{share:.0%} of the examples are of {len(names)} of the {len(counts)} taxa, led by "
        f"{names[0]}. The figures mostly describe those, and are too good if the other taxa are "
        "commoner among your photos than among the examples."
    ]


def _untested(revision: Revision, trial: Trial) -> list[str]:
    """A note that names every taught taxon of which the figures say nothing."""
    tested = {case.target for case in trial.cases}
    taught = {example.taxon for example in revision.examples} - NOT_WILDLIFE
    names = ", ".join(map(revision.taxonomy.unique_name, sorted(taught - tested)))
    why = (
        "had too few independent examples to test"
        if trial.is_cross_validated
        else "had no photo among those that were tested"
    )
    return [f"The figures say nothing of the taught taxa that {why}: {names}."] if names else []
