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
from cladewise.learning.outcomes import SHARED_OFFSET, UNTAUGHT_SHARE, Outcomes, fit_outcomes
from cladewise.learning.regression import is_worthwhile
from cladewise.learning.tree import Tree

# With fewer held-out examples than this, the defaults are the better guess.
_LEAST_TESTABLE = 10
# The most that an untaught photo's best guess may get, on average, under the defaults.
_MOST_FALSE_BELIEF = 0.35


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
    outcomes, validation = prior.outcomes, None
    held = hold_out(views, labels, groups, taxon_count, regress)
    if held is not None and taxon_count > 1 and len(held.testable) >= _LEAST_TESTABLE:
        matches = _matches(held)
        blend = fit_blend([matches], blend)
        validation = _validation(held, matches, blend)
        outcomes = _calibrate(tree, held, _scores(held, blend), outcomes)
    elif held is not None and taxon_count > 2:
        outcomes = _made_cautious(tree, held, _scores(held, blend), outcomes)
    matcher = Matcher.fit(views, labels, taxon_count, bool(regress and blend[-1] > 0))
    arrays = {
        "centres": matcher.space.centres,
        "whiteners": matcher.space.whiteners,
        "templates": matcher.templates(_shares(blend)),
        "plain_means": matcher.plain_means,
        "blend": _shares(blend),
        "outcomes": outcomes,
        "strangeness": prior.strangeness,
    }
    if held is not None:
        measured = strangeness.measurements(held.distances, held.likeness, _scores(held, blend))
        arrays["usual"] = strangeness.usual_range(measured)
    return Fit(Head(tree, arrays), validation)


def _shares(blend: Floats) -> Floats:
    shares: Floats = blend / max(blend.sum(), 1e-6)
    return shares.astype(np.float32)


def _scores(held: HeldOut, blend: Floats) -> Floats:
    return held.similarities @ _shares(blend)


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


def _calibrate(tree: Tree, held: HeldOut, scores: Floats, prior: Floats) -> Floats:
    """Each held-out example plays a taught photo and then, its taxon hidden, an untaught one."""
    outcomes, known, rows = Outcomes(tree), held.known.astype(np.float32), held.testable
    weights = _balance(held.labels[rows])
    taught = outcomes.trials(
        scores[rows], known[rows], held.labels[rows], weights * (1 - UNTAUGHT_SHARE)
    )
    known[np.arange(len(known)), held.labels] = 0
    rows = np.flatnonzero(known.any(axis=1))
    balance = _balance(held.labels)[rows]
    balance *= UNTAUGHT_SHARE * weights.sum() / max(balance.sum(), 1e-6)
    untaught = outcomes.trials(scores[rows], known[rows], held.labels[rows], balance)
    return fit_outcomes([taught, untaught], prior)


def _made_cautious(tree: Tree, held: HeldOut, scores: Floats, prior: Floats) -> Floats:
    """Even single examples show how easily one taxon passes for another. Where that is easier than
    the defaults expect, untaught outcomes are raised until it no longer is."""
    known = held.known.astype(np.float32)
    known[np.arange(len(known)), held.labels] = 0
    rows = np.flatnonzero(known.any(axis=1))
    evidence, outcomes = Outcomes(tree).evidence(scores[rows], known[rows]), prior.copy()
    for _ in range(40):
        false_belief = softmax(evidence.logits(outcomes))[:, : len(tree.taxa)].max(axis=1)
        if false_belief.mean() <= _MOST_FALSE_BELIEF:
            break
        outcomes[SHARED_OFFSET] += 0.1
    return outcomes
