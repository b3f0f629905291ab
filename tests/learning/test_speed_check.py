from types import SimpleNamespace

import numpy as np
import pytest

from cladewise.encoders.recipe import FAST, FULL, INT8
from cladewise.guide.speed_check import Trial, choose_recipe


@pytest.mark.parametrize(
    ("width", "held_out", "fast_loss", "int8_noise", "chosen"),
    [
        (768, 100, 0.005, 0.1, FAST),
        (768, 100, 0.02, 0.1, INT8),
        (768, 100, 0.02, 0.5, FULL),
        (768, 20, 0, 0.1, INT8),
        (384, 100, 0, 0.1, INT8),
    ],
)
def test_a_shortcut_is_kept_only_if_the_examples_show_it_harmless(
    width, held_out, fast_loss, int8_noise, chosen
):
    views, noise = np.random.default_rng(0).normal(size=(2, held_out, 6, width))

    def try_out(recipe):
        own = np.full(held_out, 0.9 - fast_loss * (recipe == FAST))
        validation = SimpleNamespace(examples=np.arange(held_out), own_probabilities=own)
        return Trial(
            views + noise * int8_noise * recipe.int8, SimpleNamespace(validation=validation)
        )

    assert choose_recipe(try_out)[0] == chosen
