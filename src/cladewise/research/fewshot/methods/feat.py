"""FEAT (Ye et al., 2020): self-attention moves each prototype in view of the others."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cladewise.research.fewshot.backbone import Backbone
from cladewise.research.fewshot.method import Method, Task, squared_distances
from cladewise.research.fewshot.methods.protonet import DISTANCE_UNIT
from cladewise.research.fewshot.settings import Settings

_DROPOUT = 0.5
_CONTRAST_WEIGHT = 0.1


class Feat(Method):
    """The paper normalises after the residual. That is left out, so that it starts as ProtoNet."""

    def __init__(self, backbone: Backbone, settings: Settings) -> None:
        super().__init__(backbone, settings)
        self.attention = nn.MultiheadAttention(backbone.width, 1, bias=False, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)
        nn.init.zeros_(self.attention.out_proj.weight)

    def logits(self, task: Task) -> Tensor:
        return -squared_distances(task.queries, self._adapted(task.support.mean(2))) / DISTANCE_UNIT

    def loss(self, task: Task, truths: Tensor) -> Tensor:
        """Adds the contrastive loss: once adapted, a class's photos stay near its centre."""
        photos = torch.cat([task.support[0].flatten(0, 1), task.queries[0]])
        labels = torch.cat([task.support_labels(), truths])
        adapted = self._adapted(photos[None], mask=labels[:, None] != labels)[0]
        members = functional.one_hot(labels).T.float()
        centres = members @ adapted / members.sum(1, keepdim=True)
        logits = -squared_distances(adapted, centres) / DISTANCE_UNIT
        return super().loss(task, truths) + _CONTRAST_WEIGHT * functional.cross_entropy(
            logits, labels
        )

    def _adapted(self, sets: Tensor, mask: Tensor | None = None) -> Tensor:
        change, _ = self.attention(sets, sets, sets, attn_mask=mask, need_weights=False)
        adapted: Tensor = sets + self.dropout(change)
        return adapted
