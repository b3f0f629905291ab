"""What a set of examples says about a photo, before any weighing or calibration."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cladewise.learning.arrays import Floats, Ints, unit
from cladewise.learning.regression import fit_regression
from cladewise.learning.space import Space, fit_space, taxon_means

# The encoder's last class token: the one view whose plain cosines mean the same in any guide.
PLAIN_VIEW = 1


@dataclass(frozen=True)
class Matcher:
    """`prototypes` and `regression` are (taxa, views, width); `plain_means` is (taxa, width)."""

    space: Space
    prototypes: Floats
    regression: Floats | None
    plain_means: Floats

    @classmethod
    def fit(cls, views: Floats, labels: Ints, taxon_count: int, regress: bool) -> Matcher:
        space, prototypes = fit_space(views, labels, taxon_count)
        regression = fit_regression(space.place(views)[0], labels, taxon_count) if regress else None
        plain_means = unit(taxon_means(unit(views[:, PLAIN_VIEW]), labels, taxon_count))
        return cls(space, prototypes, regression, plain_means)

    def similarities(self, directions: Floats) -> Floats:
        """Shaped (photos, taxa, channels): a cosine for each view, then any regression."""
        channels = [
            directions[:, view] @ self.prototypes[:, view].T for view in range(directions.shape[1])
        ]
        if self.regression is not None:
            flat = self.regression.reshape(len(self.regression), -1)
            channels.append(directions.reshape(len(directions), -1) @ flat.T)
        return np.stack(channels, axis=-1)

    def templates(self, blend: Floats) -> Floats:
        """The blend of all channels as one matrix, (taxa, views × width)."""
        templates = self.prototypes * blend[: self.prototypes.shape[1], None].astype(np.float32)
        if self.regression is not None:
            templates += np.float32(blend[-1]) * self.regression
        return templates.reshape(len(templates), -1)


def plain_likeness(views: Floats, plain_means: Floats) -> Floats:
    """Plain cosines, shaped (photos, taxa)."""
    likeness: Floats = unit(views[:, PLAIN_VIEW]) @ plain_means.T
    return likeness
