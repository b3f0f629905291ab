import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import SPECIES, VIEWS, WIDTH, World

from cladewise.learning.caution import usual_thresholds
from cladewise.learning.decide import Decider
from cladewise.learning.fitting import fit_head
from cladewise.learning.folds import assign_folds
from cladewise.learning.head import Probabilities
from cladewise.learning.matcher import Matcher
from cladewise.learning.outcomes import SHARED_OFFSET
from cladewise.learning.tree import Tree, range_maxima
from cladewise.records.taxon import ROOT


def decide(head, views, confidence=0.8, **options):
    return Decider(head.tree, str, (confidence, confidence), 1, **options).decide(
        head.probabilities(views)
    )


@pytest.mark.parametrize("counts", [[1], [5], [1, 1], [2, 1, 40], [1] * 12, [5] * 12, [20] * 4])
def test_probabilities_sum_to_one_and_children_never_outscore_parents(counts):
    world = World()
    head = world.fit(counts).head
    below = head.tree.sum_up(head.probabilities(world.photos(np.arange(12))).on_nodes(head.tree))
    assert below[:, 0] == pytest.approx(1, abs=1e-5)
    assert (below <= below[:, head.tree.parents] + 1e-9).all()


def test_taught_photos_are_named_to_species_despite_their_pose():
    world, species = World(), np.arange(12).repeat(10)
    answers = decide(world.fit([5] * 12).head, world.photos(species))
    assert np.mean([a.taxon == SPECIES[s] for a, s in zip(answers, species, strict=True)]) > 0.85


def test_an_untaught_species_is_answered_with_its_genus_or_family():
    world = World()
    answers = decide(world.fit([0] + [6] * 11).head, world.photos(np.zeros(40, int)))
    assert all(answer.taxon.contains(SPECIES[0]) for answer in answers)
    assert np.mean([answer.taxon.name in ("G0", "F0") for answer in answers]) > 0.9
    assert any("an untaught taxon in G0" in answer.reason for answer in answers)


def test_photos_unlike_every_example_are_unknown():
    strangers = np.random.default_rng(1).normal(size=(30, VIEWS, WIDTH))
    answers = decide(World().fit([5] * 12).head, strangers)
    assert {answer.taxon for answer in answers} == {ROOT}
    assert answers[0].reason.startswith("unlike the examples")


def test_the_blend_finds_the_view_that_holds_the_species():
    blend = World(signal=(0, 0, 0, 1, 0, 0)).fit([8] * 12).head.arrays["blend"]
    assert blend[3] > 0.6


def test_a_taxon_with_many_examples_does_not_win_by_size(monkeypatch):
    def share_won_by_the_large_third():
        world = World(noise=1.3)
        probabilities = world.fit([1, 2, 40] * 4).head.probabilities(
            world.photos(np.arange(12).repeat(40))
        )
        return np.mean(probabilities.scores.argmax(axis=1) % 3 == 2)

    corrected = share_won_by_the_large_third()
    monkeypatch.setattr("cladewise.learning.space.SIGNAL_SHARE", 1)
    assert corrected < 0.45 < 0.55 < share_won_by_the_large_third()


def test_many_examples_of_taxa_with_several_forms_bring_in_the_regression():
    world, species = World(noise=1.5), np.arange(12).repeat(30)
    fit = fit_head(Tree(SPECIES[:3]), world.photos(species), species % 3, np.arange(len(species)))
    guesses = fit.head.probabilities(world.photos(species)).scores.argmax(axis=1)
    assert fit.head.arrays["blend"][VIEWS] > 0.1
    assert np.mean(guesses == species % 3) > 0.9


def test_only_guides_that_can_be_cross_validated_say_so():
    assert World().fit([1] * 12).validation is None
    assert World().fit([30]).validation is None
    assert len(World().fit([3] * 12).validation.examples) == 36


def out_of_fold(fit, is_taught):
    folds = [fold for fold in fit.cross_validator.folds() if fold.is_taught == is_taught]
    probabilities = Probabilities.joined([fold.probabilities for fold in folds])
    return np.concatenate([fold.examples for fold in folds]), probabilities


def test_cross_validation_is_not_fooled_by_examples_that_hold_no_signal():
    examples, probabilities = out_of_fold(World(signal=(0,) * VIEWS).fit([5] * 12), True)
    assert sorted(examples) == list(range(60))
    assert np.mean(probabilities.scores.argmax(axis=1) == examples // 5) < 0.25


def test_cross_validation_hides_an_untaught_photos_own_taxon():
    fit = World().fit([5] * 12)
    (taught, known), (untaught, hidden) = (out_of_fold(fit, role) for role in (True, False))
    assert np.mean(known.taught[np.arange(60), taught // 5]) > 0.7
    assert not hidden.taught[np.arange(60), untaught // 5].any()


def test_look_alikes_with_one_example_each_make_a_guide_cautious(monkeypatch):
    def share_of_untaught_named_to_species():
        world = World(signal=(0.1,) * VIEWS, noise=0.3)
        answers = decide(world.fit([0, 0] + [1] * 10).head, world.photos(np.arange(2).repeat(30)))
        return np.mean([answer.taxon.rank == "species" for answer in answers])

    cautious = share_of_untaught_named_to_species()
    monkeypatch.setattr("cladewise.learning.single_examples._FALSE_CONFIDENCE", (1, 1))
    assert cautious < share_of_untaught_named_to_species() - 0.1


def test_a_guide_that_is_too_often_wrong_at_the_default_raises_its_usual_confidence():
    fit = World(noise=1.5).fit([8] * 12)
    rash = dict(fit.head.arrays, outcomes=fit.head.arrays["outcomes"].copy())
    rash["outcomes"][SHARED_OFFSET] -= 1.5
    assert (
        fit.thresholds
        == (0.8, 0.8)
        < usual_thresholds(fit.head.tree, fit.cross_validator.held, rash)
    )


def test_untaught_examples_meet_a_matcher_that_never_saw_their_taxon(monkeypatch):
    fitted, fit = [], Matcher.fit
    monkeypatch.setattr(Matcher, "fit", lambda *given: fitted.append(set(given[1])) or fit(*given))
    held = World().fit([5] * 12).cross_validator.held
    for row in held.roles()[1]:
        assert set(np.flatnonzero(held.known[row])) in fitted


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), min_size=1, max_size=40))
def test_folds_never_split_a_group(examples):
    labels, groups = np.array(examples).T
    folds = assign_folds(labels, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)


def test_folds_spread_each_taxon():
    labels = np.arange(7).repeat(5)
    folds = assign_folds(labels, np.random.default_rng(0).permutation(35))
    assert all(len(set(folds[labels == label])) == 5 for label in range(7))


@pytest.mark.parametrize(
    ("confidence", "answer", "probability", "reason"),
    [
        (0.5, "S00", 0.55, "confident"),
        (0.8, "G0", 0.85, "torn between S00 (0.55) and S01 (0.30)"),
        (0.9, "F0", 0.95, "torn between G0 (0.85) and G1 (0.10)"),
        (0.99, "Unknown", 0.05, "unlike the examples; likeliest is O (0.95)"),
    ],
)
def test_the_answer_is_the_deepest_taxon_that_reaches_the_confidence(
    confidence, answer, probability, reason
):
    tree, taught = Tree([SPECIES[0], SPECIES[1], SPECIES[3]]), np.array([[0.55, 0.3, 0.1]]) + 1e-9
    probabilities = Probabilities(
        taught, np.zeros((1, len(tree.forks))), np.array([0.05]), np.log(taught)
    )
    (decision,) = Decider(tree, str, (confidence, confidence), 5).decide(probabilities)
    assert (decision.taxon.name, decision.reason) == (answer, reason)
    assert decision.confidence == pytest.approx(probability)
    assert [guess.taxon.name for guess in decision.guesses] == ["S00", "S01", "S03"]


@pytest.mark.parametrize(("thresholds", "answer"), [((0.5, 0.9), "S00"), ((0.8, 0.9), "F0")])
def test_a_group_may_need_more_confidence_than_a_taught_taxon(thresholds, answer):
    tree, taught = Tree([SPECIES[0], SPECIES[1], SPECIES[3]]), np.array([[0.55, 0.3, 0.1]])
    probabilities = Probabilities(
        taught, np.zeros((1, len(tree.forks))), np.array([0.05]), np.log(taught)
    )
    assert Decider(tree, str, thresholds, 1).decide(probabilities)[0].taxon.name == answer


@pytest.mark.parametrize("width", [0, 1, 2, 7, 8, 33])
def test_range_maxima_agree_with_each_range_taken_alone(width):
    values = np.random.default_rng(0).normal(size=(3, width)).astype(np.float32)
    starts, stops = np.triu_indices(width + 1, 1)
    expected = [[row[a:b].max() for a, b in zip(starts, stops, strict=True)] for row in values]
    assert range_maxima(values, starts, stops).tolist() == expected
