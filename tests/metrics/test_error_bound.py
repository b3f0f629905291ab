import numpy as np
import pytest

from cladewise.metrics.error_bound import Risks, groups_needed, least_confidence


def confidence_for(taught, untaught, groups=None, max_error=0.05):
    rows = np.arange(len(taught))
    columns = (rows if groups is None else groups, rows // 5)
    return least_confidence(Risks(taught, *columns), Risks(untaught, *columns), 0.2, max_error)


def test_the_true_error_stays_within_the_limit_in_nine_samples_of_ten():
    """With risks spread evenly, the true error at a confidence is 1 minus that confidence."""
    rng = np.random.default_rng(0)
    chosen = np.array([confidence_for(*rng.random((2, 300))) for _ in range(60)])
    assert np.mean(1 - chosen <= 0.05) >= 0.9
    assert np.median(1 - chosen) > 0.02


@pytest.mark.parametrize("max_error", [0.01, 0.05, 0.2])
def test_even_faultless_photos_must_be_enough(max_error):
    needed = groups_needed(max_error)
    assert (1 - max_error) ** needed <= 0.1
    assert confidence_for(*np.zeros((2, needed)), max_error=max_error) is not None
    assert confidence_for(*np.zeros((2, needed - 1)), max_error=max_error) is None


def test_many_photos_of_a_few_groups_are_a_few_photos():
    assert confidence_for(*np.zeros((2, 1000)), groups=np.arange(1000) % 10) is None
