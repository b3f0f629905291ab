"""Fit a head to examples, and calibrate it on them where they allow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cladewise.learning import strangeness
from cladewise.learning.arrays import Floats, Ints, softmax
from cladewise.learning.blend import Matches, fit_blend
from cladewise.learning.defaults import Defaults, blend_mixture, shipped_defaults, situation
from cladewise.learning.folds import HeldOut, hold_out
from cladewise.learning.head import Head
from cladewise.learning.matcher import Matcher
from cladewise.learning.outcomes import SHARED_OFFSET, UNTAUGHT_SHARE, Clues, Outcomes, fit_outcomes
from cladewise.learning.regression import is_worthwhile
from cladewise.learning.tree import Tree

# With fewer held-out examples than this, the defaults are the better guess.
_LEAST_TESTABLE = 10
# The most that an untaught photo's best guess may get, on average, under the defaults.
_MOST_FALSE_BELIEF = 0.35
# A plain cosine between photos of one species, for guides in which none can be held out.
_USUAL_LIKENESS = 0.7


@dataclass(frozen=True)
class Validation:
    """How the held-out `examples` fared among the taught taxa: the taxon that each was taken
    for, its probability, and the probability of the example's own."""

    examples: Ints
    guesses: Ints
    guess_probabilities: Floats
    own_probabilities: Floats


@dataclass(frozen=True)
class Fit:
    """`validation` is None where the confidence rests on the defaults alone."""

    head: Head
    validation: Validation | None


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
    arrays: dict[str, Floats] = {
        "outcomes": prior.outcomes,
        "strangeness": prior.strangeness,
        "tightness": np.zeros(taxon_count),
        "usual_likeness": np.array([_USUAL_LIKENESS]),
    }
    validation = None
    if held := hold_out(views, labels, groups, taxon_count, regress):
        if taxon_count > 1 and len(held.testable) >= _LEAST_TESTABLE:
            matches = _matches(held)
            blend = fit_blend([matches], blend)
            validation = _validation(held, matches, blend)
        scores = held.similarities @ _shares(blend)
        usual = strangeness.usual_range(
            strangeness.measurements(held.distances, held.likeness, scores)
        )
        tightness, tightness_by_row = _tightness(held, scores)
        arrays |= {"usual": usual, "usual_likeness": usual[0, 1:2], "tightness": tightness}
        clues = Clues(scores, scores - tightness_by_row, held.likeness - usual[0, 1])
        if validation:
            arrays["outcomes"] = _calibrate(tree, held, clues, prior.outcomes)
        elif taxon_count > 2:
            arrays["outcomes"] = _made_cautious(tree, held, clues, prior.outcomes)
    matcher = Matcher.fit(views, labels, taxon_count, bool(regress and blend[-1] > 0))
    arrays |= {
        "centres": matcher.space.centres,
        "whiteners": matcher.space.whiteners,
        "templates": matcher.templates(_shares(blend)),
        "plain_means": matcher.plain_means,
        "blend": _shares(blend),
    }
    return Fit(Head(tree, arrays), validation)


def _shares(blend: Floats) -> Floats:
    shares: Floats = blend / max(blend.sum(), 1e-6)
    return shares.astype(np.float32)


def _tightness(held: HeldOut, scores: Floats) -> tuple[Floats, Floats]:
    """How much better than usual each taxon's held-out examples match it, shrunk towards none.

    Also the same for each held-out row (rows, taxa), without that row's own say in it.
    """
    rows, taxon_count = held.testable, scores.shape[1]
    labels = held.labels[rows]
    own = scores[rows, labels]
    own = own - own.sum() / max(1, len(own))
    totals = np.bincount(labels, own, taxon_count)
    counts = np.bincount(labels, minlength=taxon_count)
    tightness = (totals / (counts + 1)).astype(np.float32)
    by_row = np.tile(tightness, (len(scores), 1))
    by_row[rows, labels] = (totals[labels] - own) / counts[labels]
    return tightness, by_row


def _balance(labels: Ints) -> Floats:
    """Weights that keep a taxon with many examples from setting the calibration for all."""
    counts = np.bincount(labels)
    weights: Floats = np.minimum(1, 2 * np.median(counts[counts > 0]) / counts[labels])
    return weights.astype(np.float32)


def _matches(held: HeldOut) -> Matches:
    rows = held.testable
    offsets = np.where(held.known[rows], np.float32(0), np.float32(-np.inf))
    return Matches(held.similarities[rows], offsets, held.labels[rows], _balance(held.labels[rows]))


def _validation(held: HeldOut, matches: Matches, blend: Floats) -> Validation:
    probabilities = softmax(matches.similarities @ blend.astype(np.float32) + matches.offsets)
    own = probabilities[np.arange(len(probabilities)), matches.labels]
    examples = held.examples[held.testable]
    return Validation(examples, probabilities.argmax(axis=1), probabilities.max(axis=1), own)


def _calibrate(tree: Tree, held: HeldOut, clues: Clues, prior: Floats) -> Floats:
    """Each held-out example plays a taught photo and then, its taxon hidden, an untaught one."""
    outcomes, known, rows = Outcomes(tree), held.known.astype(np.float32), held.testable
    weights = _balance(held.labels[rows])
    taught = outcomes.trials(
        clues.of(rows), known[rows], held.labels[rows], weights * (1 - UNTAUGHT_SHARE)
    )
    known[np.arange(len(known)), held.labels] = 0
    rows = np.flatnonzero(known.any(axis=1))
    balance = _balance(held.labels)[rows]
    balance *= UNTAUGHT_SHARE * weights.sum() / max(balance.sum(), 1e-6)
    untaught = outcomes.trials(clues.of(rows), known[rows], held.labels[rows], balance)
    return fit_outcomes([taught, untaught], prior)


def _made_cautious(tree: Tree, held: HeldOut, clues: Clues, prior: Floats) -> Floats:
    """Even single examples show how easily one taxon passes for another. Where that is easier than
    the defaults expect, untaught outcomes are raised until it no longer is."""
    known = held.known.astype(np.float32)
    known[np.arange(len(known)), held.labels] = 0
    rows = np.flatnonzero(known.any(axis=1))
    evidence, outcomes = Outcomes(tree).evidence(clues.of(rows), known[rows]), prior.copy()
    for _ in range(40):
        false_belief = softmax(evidence.logits(outcomes))[:, : len(tree.taxa)].max(axis=1)
        if false_belief.mean() <= _MOST_FALSE_BELIEF:
            break
        outcomes[SHARED_OFFSET] += 0.1
    return outcomes
