"""Turn a checkpoint into the graph file for a recipe."""

from pathlib import Path

import numpy as np

from cladewise.encoders.checkpoint import Checkpoint
from cladewise.encoders.layers import FloatLayers, Int8Layers, MeasuringLayers
from cladewise.encoders.onnx_graph import Graph
from cladewise.encoders.patterns import patterns
from cladewise.encoders.recipe import Recipe
from cladewise.encoders.runtime import OpenVinoRunner
from cladewise.encoders.tensors import Floats
from cladewise.encoders.transformer import Transformer


def build_graph(
    path: Path, checkpoint: Checkpoint, recipe: Recipe, weight_limit: int, depth: int | None = None
) -> None:
    """Write the graph to `path` and its weights beside it. `weight_limit` is for int8 alone.

    With a `depth`, it gives the tokens after that many blocks in place of views.
    """
    graph, side = Graph(path), checkpoint.side_within(recipe.side)
    layers = FloatLayers(graph)
    if recipe.int8:
        ranges = _measure_ranges(path.with_name("measuring.onnx"), checkpoint, side, depth)
        layers = Int8Layers(graph, ranges, weight_limit)
    graph.save(side, *Transformer(graph, checkpoint, side, layers).outputs(depth))


def _measure_ranges(path: Path, checkpoint: Checkpoint, side: int, depth: int | None) -> Floats:
    graph = Graph(path)
    layers = MeasuringLayers(graph)
    Transformer(graph, checkpoint, side, layers).outputs(depth)
    graph.save(side, layers.ranges())
    measured = map(OpenVinoRunner(path, allow_bf16=False), patterns(side))
    low, high, mean = np.stack([ranges for (ranges,) in measured], axis=1)
    for file in path.parent.glob(f"{path.stem}.*"):
        file.unlink()
    return np.stack([low.min(axis=0), high.max(axis=0), mean.mean(axis=0)])
