"""DINOv2's weights as plain matrices, with every scale and normalisation folded in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from cladewise.encoders.weights import Checkpoint
from cladewise.records.errors import CladewiseError

Floats = NDArray[np.float32]

_PIXEL_MEAN = np.array([0.485, 0.456, 0.406]) * 255
_PIXEL_DEVIATION = np.array([0.229, 0.224, 0.225]) * 255
# Whole numbers within 128 of this are exact in bf16, so the graph subtracts it first.
PIXEL_CENTRE = 128


@dataclass(frozen=True)
class Linear:
    """`inputs @ matrix + bias`."""

    matrix: Floats
    bias: Floats

    def after(self, scale: Floats, shift: Floats) -> "Linear":
        """This layer applied to `inputs * scale + shift`."""
        return Linear(self.matrix * scale[:, None], self.bias + shift @ self.matrix)

    def times(self, scale: Floats | float) -> "Linear":
        return Linear(self.matrix * scale, self.bias * scale)


@dataclass(frozen=True)
class Block:
    query_key_value: Linear
    mix_heads: Linear
    expand: Linear
    contract: Linear


class Weights:
    """Reads tensors one at a time, so that the whole model is never in memory."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    def patch_embedding(self, grid: int) -> Linear:
        """From a patch's centred pixels (row, column, colour) to its token, position included."""
        name = "embeddings.patch_embeddings.projection"
        kernel = self._tensor(f"{name}.weight").transpose(0, 2, 3, 1) / _PIXEL_DEVIATION
        bias = self._tensor(f"{name}.bias") + (kernel * (PIXEL_CENTRE - _PIXEL_MEAN)).sum((1, 2, 3))
        positions = self._tensor("embeddings.position_embeddings")[0, 1:]
        trained = round(len(positions) ** 0.5)
        resize = _bicubic(trained, grid, antialias=self._checkpoint.registers > 0)
        positions = np.kron(resize, resize) @ positions
        matrix = kernel.reshape(len(kernel), -1).T
        return Linear(matrix.astype(np.float32), (bias + positions).astype(np.float32))

    def leading_tokens(self) -> Floats:
        """The class token and any registers, shaped (1, count, width)."""
        position = self._tensor("embeddings.position_embeddings")[:, :1]
        tokens = [self._tensor("embeddings.cls_token") + position]
        if self._checkpoint.registers:
            tokens.append(self._tensor("embeddings.register_tokens"))
        return np.concatenate(tokens, axis=1)

    def block(self, number: int) -> Block:
        at = f"encoder.layer.{number}"
        query, key, value = (
            self._linear(f"{at}.attention.attention.{part}") for part in ("query", "key", "value")
        )
        query = query.times((self._checkpoint.width / self._checkpoint.heads) ** -0.5)
        joined = Linear(
            np.hstack([query.matrix, key.matrix, value.matrix]),
            np.hstack([query.bias, key.bias, value.bias]),
        )
        first_scale, second_scale = (self._tensor(f"{at}.layer_scale{n}.lambda1") for n in (1, 2))
        return Block(
            query_key_value=joined.after(*self.norm(f"{at}.norm1")),
            mix_heads=self._linear(f"{at}.attention.output.dense").times(first_scale),
            expand=self._linear(f"{at}.mlp.fc1").after(*self.norm(f"{at}.norm2")),
            contract=self._linear(f"{at}.mlp.fc2").times(second_scale),
        )

    def norm(self, name: str) -> tuple[Floats, Floats]:
        return self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _linear(self, name: str) -> Linear:
        return Linear(self._tensor(f"{name}.weight").T, self._tensor(f"{name}.bias"))

    def _tensor(self, name: str) -> Floats:
        try:
            with safe_open(self._checkpoint.weights, "numpy") as file:
                # A model with a head, such as a classifier, keeps its backbone under a prefix.
                stored = next((key for key in file.keys() if f".{key}".endswith(f".{name}")), name)  # noqa: SIM118
                return np.asarray(file.get_tensor(stored), dtype=np.float32)
        except (SafetensorError, OSError, TypeError) as error:
            raise CladewiseError(
                f"{self._checkpoint.weights} is damaged, or is not DINOv2 in float32 or float16 "
                f"({error}). Delete it and download the encoder again."
            ) from None


def _bicubic(source: int, target: int, antialias: bool) -> NDArray[np.float64]:
    """The (target, source) matrix of PyTorch's bicubic resize, which DINOv2 was trained with."""
    step = source / target
    spread, slope = (max(step, 1), -0.5) if antialias else (1, -0.75)
    taps = np.arange(source) if antialias else np.arange(-2, source + 2)
    x = np.abs(taps + 0.5 - (np.arange(target)[:, None] + 0.5) * step) / spread
    near, far = ((slope + 2) * x - slope - 3) * x**2 + 1, slope * (((x - 5) * x + 8) * x - 4)
    kernel = np.where(x < 1, near, np.where(x < 2, far, 0))
    matrix: NDArray[np.float64] = kernel @ np.eye(source)[np.clip(taps, 0, source - 1)]
    matrix /= matrix.sum(axis=1, keepdims=True)
    return matrix
