"""Where DINOv2 keeps its tensors, in transformers' layout."""

import numpy as np

from cladewise.encoders.tensors import Floats
from cladewise.encoders.tower import Block, Linear, Norm, Tower


class Dinov2Tower(Tower):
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
        query, key, value, mix_heads = (
            self._linear(f"{at}.attention.{part}", width, width)
            for part in ("attention.query", "attention.key", "attention.value", "output.dense")
        )
        expand = self._linear(f"{at}.mlp.fc1", width)
        contract = self._linear(f"{at}.mlp.fc2", len(expand.bias), width)
        return Block(
            query_key_value=self._joined([query, key, value]).after(*self._norm(f"{at}.norm1")),
            mix_heads=mix_heads.times(self._vector(f"{at}.layer_scale1.lambda1")),
            expand=expand.after(*self._norm(f"{at}.norm2")),
            contract=contract.times(self._vector(f"{at}.layer_scale2.lambda1")),
        )

    def final_norm(self) -> Norm:
        return self._norm("layernorm")

    def _tokens(self, name: str) -> Floats:
        return self._tensors.read(f"embeddings.{name}", 1, None, self._width)
