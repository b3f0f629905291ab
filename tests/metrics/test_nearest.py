import csv

import numpy as np
import pytest
from scipy.special import softmax

from cladewise.formats.taxonomy_table import read_taxonomy
from cladewise.learning.nearest import least_expected_distance
from cladewise.taxonomy.distance import distance_matrix

# Two sister species, a distant one, and the sisters' genus as a fourth candidate.
DISTANCES = np.array([[0, 2, 8, 1], [2, 0, 8, 1], [8, 8, 0, 7]])


def test_doubt_between_sisters_is_answered_with_their_genus():
    probabilities = np.array([[0.3, 0.3, 0.4], [0.9, 0.1, 0.0], [0.1, 0.1, 0.8]])
    assert least_expected_distance(probabilities, DISTANCES).tolist() == [3, 0, 2]


def test_a_tie_goes_to_the_first_candidate_despite_rounding():
    probabilities = np.array([[0.1 + 0.2, 0.3]])
    assert least_expected_distance(probabilities, np.array([[1, 0], [0, 1]])).tolist() == [0]


def test_no_photos_give_no_answers():
    assert least_expected_distance(np.empty((0, 3)), DISTANCES).shape == (0,)


def test_the_fourth_teams_logits_give_the_known_distances(shared):
    folder = shared / "reference/fathomnet"
    taxonomy = read_taxonomy(folder / "taxonomy.csv")
    header, *rows = csv.reader((folder / "oracle/logits_4th_place.csv").read_text().splitlines())
    labels = dict(
        csv.reader((folder / "oracle/test_labels_unofficial.csv").read_text().splitlines())
    )
    names = header[1:]
    taxa = [taxonomy.resolve(name) for name in names]
    distances = distance_matrix(taxa, taxa)
    logits = np.array([row[1:] for row in rows], dtype=float)
    truth = [names.index(labels[row[0]]) for row in rows]

    nearest = least_expected_distance(softmax(logits, axis=1), distances)

    assert distances[truth, logits.argmax(axis=1)].mean() == pytest.approx(2.4492, abs=5e-5)
    assert distances[truth, nearest].mean() == pytest.approx(2.1358, abs=5e-5)
    assert (nearest == truth).sum() == 462
