"""Turn a checkpoint into the graph file for a recipe."""

from pathlib import Path

import numpy as np

from cladewise.encoders.dinov2 import Dinov2
from cladewise.encoders.dinov2_weights import Floats
from cladewise.encoders.layers import FloatLayers, Int8Layers, MeasuringLayers
from cladewise.encoders.onnx_graph import Graph
from cladewise.encoders.patterns import patterns
from cladewise.encoders.recipe import Recipe
from cladewise.encoders.runtime import OpenVinoRunner
from cladewise.encoders.weights import Checkpoint


def build_graph(path: Path, checkpoint: Checkpoint, recipe: Recipe, weight_limit: int) -> None:
    """Write the graph to `path` and its weights beside it. `weight_limit` is for int8 alone."""
    graph = Graph(path)
    layers = FloatLayers(graph)
    if recipe.int8:
        ranges = _measure_ranges(path.with_name("measuring.onnx"), checkpoint, recipe.side)
        layers = Int8Layers(graph, ranges, weight_limit)
    graph.save(recipe.side, Dinov2(graph, checkpoint, recipe.side, layers).views())


def _measure_ranges(path: Path, checkpoint: Checkpoint, side: int) -> Floats:
    graph = Graph(path)
    layers = MeasuringLayers(graph)
    Dinov2(graph, checkpoint, side, layers).views()
    graph.save(side, layers.ranges())
    low, high, mean = np.stack(
        list(map(OpenVinoRunner(path, allow_bf16=False), patterns(side))), axis=1
    )
    for file in path.parent.glob(f"{path.stem}.*"):
        file.unlink()
    return np.stack([low.min(axis=0), high.max(axis=0), mean.mean(axis=0)])
