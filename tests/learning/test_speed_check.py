import numpy as np
import pytest

from cladewise import Example, Photo
from cladewise.encoders.embedding import Embedding, Subject
from cladewise.encoders.recipe import FAST, FULL, INT8
from cladewise.records.taxon import ROOT
from cladewise.teaching import speed_check


def examples(count, each=5):
    return [
        Example(str(n), str(n), Photo("", ""), ROOT.child("species", str(n // each)), "", "", "")
        for n in range(count)
    ]


def looks(noise=None, small=0, shared=0):
    """`noise` is by recipe, and `shared` is how much all photos have in common."""

    def look(sample, recipe):
        views, errors = np.random.default_rng(0).normal(size=(2, len(sample), 6, 64))
        views += shared + errors * (noise or {}).get(recipe, 0)
        for at, example in enumerate(sample):
            subject = Subject(0.5, 0.5, 0.05 if at < small else 0.2)
            yield example.id, Embedding(views[at], 400, subject, False)

    return look


@pytest.mark.parametrize(
    ("noise", "may_shrink", "chosen"),
    [
        ({FAST: 0.3}, True, FAST),
        ({FAST: 0.3}, False, INT8),
        ({FAST: 0.8, INT8: 0.1}, True, INT8),
        ({INT8: 0.5}, False, FULL),
    ],
)
def test_a_shortcut_is_kept_only_if_the_views_stay_close(noise, may_shrink, chosen):
    assert speed_check.quickest_recipe(examples(30), looks(noise), may_shrink)[0] == chosen


def test_small_subjects_keep_the_full_size():
    assert speed_check.quickest_recipe(examples(30), looks(small=10), True)[0] == INT8


def test_photos_that_are_all_alike_do_not_hide_the_loss_of_a_smaller_input():
    alike = looks({FAST: 0.8}, shared=10)
    assert speed_check.quickest_recipe(examples(30), alike, True)[0] == INT8


@pytest.mark.parametrize(
    ("count", "each", "enough"), [(100, 5, True), (20, 5, False), (100, 1, False)]
)
def test_a_smaller_input_needs_several_examples_of_each_taxon(count, each, enough):
    assert speed_check.are_enough_for_smaller_input(examples(count, each)) == enough


def test_the_sample_takes_the_taxa_in_turn():
    assert len({example.taxon for example in speed_check.in_turn(examples(60))[:12]}) == 12


@pytest.mark.parametrize(
    ("count", "small", "always"), [(40, 3, False), (40, 4, True), (3, 0, False)]
)
def test_every_photo_gets_a_second_look_if_many_subjects_are_small(count, small, always):
    assert speed_check.has_small_subjects(examples(count), FULL, looks(small=small)) == always


def test_the_search_for_small_subjects_stops_once_it_has_enough():
    seen = looks(small=30)(examples(100), FULL)
    assert speed_check.has_small_subjects(examples(100), FULL, lambda *_: seen)
    assert len(list(seen)) == 90
