"""Where open_clip keeps the tensors of its own vision transformer."""

import numpy as np

from cladewise.encoders.checkpoint import Checkpoint
from cladewise.encoders.tensors import Floats
from cladewise.encoders.tower import Block, Linear, Norm, Tower

_BLOCKS = "visual.transformer.resblocks"


class OpenClipTower(Tower):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        if f"{_BLOCKS}.{checkpoint.blocks}.ln_1.weight" in self._tensors:
            raise self._tensors.mismatch(f"it has more than {checkpoint.blocks} blocks")

    def patch_embedding(self, grid: int) -> Linear:
        return self._embedding("visual.conv1", 0, self._positions()[1:], grid, antialias=True)

    def leading_tokens(self) -> Floats:
        return (self._vector("visual.class_embedding") + self._positions()[:1])[None]

    def first_norm(self) -> Norm | None:
        return self._norm("visual.ln_pre") if "visual.ln_pre.weight" in self._tensors else None

    def block(self, number: int) -> Block:
        at, width = f"{_BLOCKS}.{number}", self._width
        matrices = np.split(self._tensors.read(f"{at}.attn.in_proj_weight", 3 * width, width), 3)
        biases = np.split(self._tensors.read(f"{at}.attn.in_proj_bias", 3 * width), 3)
        parts = [Linear(matrix.T, bias) for matrix, bias in zip(matrices, biases, strict=True)]
        mix_heads = self._linear(f"{at}.attn.out_proj", width, width)
        expand = self._linear(f"{at}.mlp.c_fc", width)
        contract = self._linear(f"{at}.mlp.c_proj", len(expand.bias), width)
        return Block(
            query_key_value=self._joined(parts).after(*self._norm(f"{at}.ln_1")),
            mix_heads=mix_heads.times(self._layer_scale(f"{at}.ls_1.gamma")),
            expand=expand.after(*self._norm(f"{at}.ln_2")),
            contract=contract.times(self._layer_scale(f"{at}.ls_2.gamma")),
        )

    def final_norm(self) -> Norm:
        return self._norm("visual.ln_post")

    def projection(self) -> Floats:
        """Every view has the tower's width, so the embedding is fitted to it, cosines intact."""
        matrix = self._tensors.read("visual.proj", self._width, None)
        if matrix.shape[1] > self._width:
            # Wider embeddings span only `width` directions, so a rotation drops nothing.
            matrix = np.linalg.qr(matrix.T).R.T.astype(np.float32)
        return np.pad(matrix, [(0, 0), (0, self._width - matrix.shape[1])])

    def _positions(self) -> Floats:
        return self._tensors.read("visual.positional_embedding", None, self._width)

    def _layer_scale(self, name: str) -> Floats | float:
        return self._vector(name) if name in self._tensors else 1
