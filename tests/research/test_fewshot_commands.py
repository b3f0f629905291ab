import json
import sys

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file
from tiny_encoder import COLOURS, picture

from cladewise import Guide
from cladewise.research import training
from cladewise.research.fewshot.checkpoints import Bench, default_settings

QUICK = """steps = 3
shots = 2
queries = 1
batch = 4
distillation_steps = 2
supervised_steps = 2
"""


@pytest.fixture
def train(cli, labelled, encoder, tmp_path):
    (config := tmp_path / "quick.toml").write_text(QUICK)

    def run(method, name, *more, code=0):
        given = ("--encoder", encoder, "--config", config, "--output", tmp_path / name, *more)
        done = cli("train", method, *labelled, *given)
        assert done.code == code, done.err
        return done.err if code else tmp_path / name

    return run


@pytest.fixture
def benchmark(cli, labelled, encoder):
    return lambda *more: cli(
        "benchmark", "fewshot", *labelled, "--encoder", encoder, "--ways", 3, "--episodes", 3, *more
    )


def test_every_method_runs_untrained_on_the_same_episodes(benchmark):
    done = benchmark("--json", "--set", "fine_tuning_steps=2")
    cells = {result["method"]: result for result in json.loads(done.out)}
    assert list(cells) == [
        "knn",
        "protonet",
        "maml",
        "deepemd",
        "feat",
        "pmf",
        "taxonet",
        "cladewise",
    ]
    assert all(cell["accuracy"] > 0.9 and cell["episodes"] == 3 for cell in cells.values())
    assert cells["feat"]["differences"]["protonet (untrained)"] == {
        "mean": 0,
        "interval": 0,
        "episodes": 3,
    }
    assert "3 taxa have fewer than 15 queries" in done.err


def test_training_changes_the_last_block_alone(train, benchmark, encoder):
    folder = train("taxonet", "made")
    before, after = (load_file(f"{source}/model.safetensors") for source in (encoder, folder))
    changed = [name for name in before if (before[name] != after[name]).any()]
    assert "encoder.layer.2.mlp.fc1.weight" in changed
    assert all(name.startswith(("encoder.layer.2.", "layernorm")) for name in changed)
    done = benchmark("--checkpoint", folder, "--field-test")
    assert "taxonet (made)" in done.out
    assert "untrained" not in done.out


def test_a_checkpoint_teaches_on_the_fast_path(train, cli, labelled, tmp_path):
    folder, guide = train("taxonet", "made", "--train-blocks", "all"), tmp_path / "new.guide"
    assert cli("teach", *labelled, "--guide", guide, "--encoder", folder).code == 0
    assert Guide.open(guide).info().recipe == "int8"
    assert {answer.best_guess.name for answer in Guide.open(guide).identify(labelled[0])} == set(
        COLOURS
    )


def test_a_resumed_run_equals_an_unbroken_one(train, monkeypatch):
    updates = 3  # In the middle of the second stage.
    whole, update, calls = train("taxonet", "whole"), training._update, iter(range(updates))

    def failing(*arguments):
        if next(calls, None) is None:
            raise OSError(5, "The power failed")
        return update(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(training, "_SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(training, "_update", failing)
        train("taxonet", "broken", code=2)
    remaining = []
    monkeypatch.setattr(training, "_update", lambda *given: remaining.append(1) or update(*given))
    resumed = train("taxonet", "broken")
    assert len(remaining) == 7 - updates
    for name in ("model.safetensors", "method.safetensors"):
        assert (resumed / name).read_bytes() == (whole / name).read_bytes()


def test_mistakes_are_named_and_nothing_is_overwritten(train, benchmark):
    assert "Try steps" in train("feat", "made", "--set", "stpes=1", code=2)
    assert "Give a value like 3" in train("feat", "made", "--set", "steps=many", code=2)
    assert "no split column" in train("feat", "made", "--split", "base", code=2)
    assert "left alone" in train("feat", "labelled", code=2)
    train("feat", "made")
    assert "different seed" in train("feat", "made", "--seed", 1, code=2)
    assert "no method 'magic'" in benchmark("--methods", "magic").err


def test_the_missing_extra_says_how_to_install_it(benchmark, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install '.[research]'" in benchmark().err


def tiny(kind):
    if kind == "resnet":
        shape = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 32], "depths": [1, 1, 1, 2]}
        return transformers.ResNetModel(transformers.ResNetConfig(**shape))
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    if kind == "vit":
        return transformers.ViTModel(transformers.ViTConfig(**shape, intermediate_size=64))
    return transformers.Dinov2Model(transformers.Dinov2Config(**shape, layerscale_value=0.5))


@pytest.mark.parametrize("has_bfloat16", [False, True])
@pytest.mark.parametrize("kind", ["dinov2", "vit", "resnet"])
def test_stem_and_blocks_together_are_the_original_network(
    tmp_path, monkeypatch, kind, has_bfloat16
):
    monkeypatch.setattr("cladewise.research.pretrained.has_fast_bfloat16", lambda _: has_bfloat16)
    torch.manual_seed(0)
    (model := tiny(kind).eval()).save_pretrained(tmp_path)
    pixels = np.array(picture("Alpha rubra", 0, (224, 224)))
    scale = (0.5, 0.5) if kind == "vit" else ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    given = torch.tensor((pixels / 255 - scale[0]) / scale[1]).float().permute(2, 0, 1)
    states = model(given[None]).last_hidden_state
    expected = states.mean((2, 3)) if kind == "resnet" else states[:, 0]
    backbone = (
        Bench.of("full", "cpu").fresh("knn", str(tmp_path), 1, default_settings("knn")).backbone
    )
    cached = torch.tensor(backbone.stem.activations(pixels))[None]
    for activations in (cached, backbone.stem.on_device()(torch.tensor(pixels)[None])):
        assert torch.allclose(backbone(activations), expected, atol=1e-3)
