"""DINOv2+kNN (Oquab et al., 2023): the nearest examples vote, and nothing is trained."""

from torch import Tensor
from torch.nn import functional

from cladewise.research.fewshot.method import Method, Task, unit

_NEIGHBOURS = 10
_TEMPERATURE = 0.07
# Further neighbours only put the taxa without a vote in order.
_FAR_WEIGHT = 1e-6


class Knn(Method):
    def logits(self, task: Task) -> Tensor:
        return votes(task.support.flatten(1, 2), task.support_labels(), task.queries).log()


def votes(examples: Tensor, labels: Tensor, queries: Tensor) -> Tensor:
    """Shaped (..., queries, taxa)."""
    cosines = unit(queries) @ unit(examples).mT
    is_near = cosines >= cosines.topk(min(_NEIGHBOURS, len(labels))).values[..., -1:]
    weights = (cosines / _TEMPERATURE).exp() * is_near.float().clamp(min=_FAR_WEIGHT)
    return weights @ functional.one_hot(labels).float()
