"""Score a file of predictions against a file of true names."""

from cladewise.guide.scoring.report import Remark, Scores
from cladewise.guide.scoring.run import score

__all__ = ["Remark", "Scores", "score"]
