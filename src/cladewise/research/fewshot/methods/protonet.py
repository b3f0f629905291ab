"""ProtoNet (Snell et al., 2017): the nearest class mean, by squared distance."""

from torch import Tensor

from cladewise.research.fewshot.method import Method, Task, squared_distances

# A pretrained network's distances are in the hundreds, which would saturate the softmax.
DISTANCE_UNIT = 64


class ProtoNet(Method):
    def logits(self, task: Task) -> Tensor:
        return -squared_distances(task.queries, task.support.mean(2)) / DISTANCE_UNIT
