"""Change a guide's examples: embed what is new, fit the head again, and store it all at once."""

import secrets
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from cladewise.encoders.recipe import FULL, RECIPES, Recipe
from cladewise.guide import heads
from cladewise.guide.example_views import ExampleViews
from cladewise.guide.lesson import Lesson
from cladewise.guide.reports import Suspect, TeachReport
from cladewise.guide.speed_check import Trial, choose_recipe, sample_for_check
from cladewise.guide.store import Change, Settings, Store
from cladewise.guide.workshop import Progress, Speed, Workshop
from cladewise.learning.calibration import Validation
from cladewise.records.errors import CladewiseError, bulleted
from cladewise.records.example import Example

# The recipe is checked again once the guide has grown by this much.
_GROWTH_BETWEEN_CHECKS = 1.5
# A held-out example is suspect when another taxon is this many times likelier than its own.
_SUSPECT_ODDS = 30


def learn(
    lesson: Lesson,
    store: Store,
    settings: Settings,
    workshop: Workshop,
    speed: Speed,
    progress: Progress | None,
) -> TeachReport:
    settings = replace(settings, revision=secrets.token_hex(16), held_out=0, held_out_right=0)
    examples = sorted([*lesson.old.values(), *lesson.new.values()], key=lambda it: it.id)
    if not examples and not lesson.failed:
        store.apply(
            Change(replace(settings, checked_examples=0), lesson.taxonomy.entries, [], [], {}, {})
        )
        return TeachReport(0, 0, (), (), ())
    with closing(ExampleViews(store, settings, workshop, speed, progress)) as source:
        trials = _Trials(source, lesson)
        if speed == "exact":
            settings = replace(
                settings, recipe=FULL.name, recipe_reason="asked for", checked_examples=0
            )
        elif lesson.new and len(examples) >= _GROWTH_BETWEEN_CHECKS * settings.checked_examples:
            sample = sample_for_check(examples)
            recipe, why = choose_recipe(lambda recipe: trials.run(sample, recipe)[1])
            settings = replace(
                settings, recipe=recipe.name, recipe_reason=why, checked_examples=len(examples)
            )
        recipe = RECIPES.get(settings.recipe, FULL)
        examples, trial = trials.run(examples, recipe)
        suspects: list[Suspect] = []
        if held := trial.fit.validation:
            taxa = trial.fit.head.tree.taxa
            right = sum(
                examples[at].taxon == taxa[guess]
                for at, guess in zip(held.examples, held.guesses, strict=True)
            )
            settings = replace(settings, held_out=len(held.examples), held_out_right=right)
            suspects = _suspects(examples, held, trial)
        head = {heads.head_name(recipe.fingerprint(settings.weights)): heads.pack(trial.fit.head)}
        pixels, views = source.new_pixels(), source.new_views
        store.apply(Change(settings, lesson.taxonomy.entries, examples, pixels, views, head))
    added = len(examples) - len(lesson.old)
    failed = (*lesson.failed, *source.failed.values())
    return TeachReport(added, lesson.repeated, failed, tuple(suspects), tuple(lesson.notes))


class _Trials:
    """Remembers the last trial, since the check's winner is usually the final fit too."""

    def __init__(self, source: ExampleViews, lesson: Lesson) -> None:
        self._source, self._lesson = source, lesson
        self._last: dict[tuple[int, Recipe], tuple[list[Example], Trial]] = {}

    def run(self, examples: Sequence[Example], recipe: Recipe) -> tuple[list[Example], Trial]:
        key = (len(examples), recipe)
        if key not in self._last:
            usable, views = self._source.get(examples, recipe)
            if not usable:
                failed = [*self._lesson.failed, *self._source.failed.values()]
                raise CladewiseError(
                    bulleted("Nothing was taught: no photo could be used.", failed)
                )
            self._last = {key: (usable, Trial(views, heads.fit_examples(usable, views)))}
        return self._last[key]


def _suspects(examples: Sequence[Example], held: Validation, trial: Trial) -> list[Suspect]:
    odds = held.guess_probabilities / np.maximum(held.own_probabilities, 1e-12)
    suspects = (
        Suspect(examples[held.examples[row]], trial.fit.head.tree.taxa[held.guesses[row]])
        for row in np.argsort(-odds)
        if odds[row] >= _SUSPECT_ODDS and held.guess_probabilities[row] > 0.5
    )
    # An example named to its genus is not wrong for looking like one of that genus's species.
    return [it for it in suspects if not it.example.taxon.contains(it.looks_like)]
