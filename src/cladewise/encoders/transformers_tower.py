"""Where DINOv2 and plain ViTs keep their tensors, in transformers' layout."""

from typing import NamedTuple

import numpy as np

from cladewise.encoders.tensors import Floats
from cladewise.encoders.tower import Block, Linear, Norm, Tower


class BlockNames(NamedTuple):
    """Within a block. A plain ViT has no layer scales."""

    first_norm: str
    second_norm: str
    expand: str
    contract: str
    scales: tuple[str, ...] = ()
    query: str = "attention.attention.query"
    key: str = "attention.attention.key"
    value: str = "attention.attention.value"
    mix_heads: str = "attention.output.dense"


BLOCK_NAMES = {
    "dinov2": BlockNames(
        "norm1", "norm2", "mlp.fc1", "mlp.fc2", ("layer_scale1.lambda1", "layer_scale2.lambda1")
    ),
    "vit": BlockNames("layernorm_before", "layernorm_after", "intermediate.dense", "output.dense"),
}


class TransformersTower(Tower):
    def patch_embedding(self, grid: int) -> Linear:
        layer = "embeddings.patch_embeddings.projection"
        bias, positions = self._vector(f"{layer}.bias"), self._tokens("position_embeddings")[0, 1:]
        # Only the models with registers were trained with antialiased positions.
        antialias = self._checkpoint.registers > 0
        return self._embedding(layer, bias, positions, grid, antialias=antialias)

    def leading_tokens(self) -> Floats:
        tokens = [self._tokens("cls_token") + self._tokens("position_embeddings")[:, :1]]
        if self._checkpoint.registers:
            tokens.append(self._tokens("register_tokens"))
        return np.concatenate(tokens, axis=1)

    def block(self, number: int) -> Block:
        at, width = f"encoder.layer.{number}", self._width
        names = BLOCK_NAMES[self._checkpoint.family]
        query, key, value, mix_heads = (
            self._linear(f"{at}.{part}", width, width)
            for part in (names.query, names.key, names.value, names.mix_heads)
        )
        expand = self._linear(f"{at}.{names.expand}", width)
        contract = self._linear(f"{at}.{names.contract}", len(expand.bias), width)
        scales = [self._vector(f"{at}.{it}") for it in names.scales]
        return Block(
            query_key_value=self._joined([query, key, value]).after(
                *self._norm(f"{at}.{names.first_norm}")
            ),
            mix_heads=mix_heads.times(scales[0]) if scales else mix_heads,
            expand=expand.after(*self._norm(f"{at}.{names.second_norm}")),
            contract=contract.times(scales[1]) if scales else contract,
        )

    def final_norm(self) -> Norm:
        return self._norm("layernorm")

    def _tokens(self, name: str) -> Floats:
        return self._tensors.read(f"embeddings.{name}", 1, None, self._width)
