"""Macro F1 over every label that is true or answered."""

import numpy as np

from cladewise.metrics.intervals import Estimate, Floats, Integers, bounded, variance


def macro_f1(truth: Integers, answers: Integers, groups: Integers | None = None) -> Estimate:
    """The mean F1 of the labels, which are numbers from 0. Unknown is a label like any other.

    The interval is a jackknife's: a bootstrap loses rare labels and so misses the figure itself.
    """
    labels = int(max(truth.max(), answers.max())) + 1
    right = truth == answers
    hits = np.bincount(truth[right], minlength=labels)
    uses = np.bincount(truth, minlength=labels) + np.bincount(answers, minlength=labels)
    scores = _f1(hits, uses)
    total, present = scores.sum(), np.count_nonzero(uses)

    # Leaving a row out changes only its one or two labels, and may take away their last use.
    truth_uses, answer_uses = uses[truth] - 1 - right, uses[answers] - 1
    change = _f1(hits[truth] - right, truth_uses) - scores[truth]
    change += np.where(right, 0, _f1(hits[answers], answer_uses) - scores[answers])
    remaining = present - (truth_uses == 0) - (~right & (answer_uses == 0))
    without_row = (total + change) / np.maximum(remaining, 1)
    influences = without_row.mean() - without_row
    return bounded(float(total / present), variance(influences, groups), len(truth))


def _f1(hits: Integers, uses: Integers) -> Floats:
    return np.asarray(2 * hits / np.maximum(uses, 1), np.float64)
