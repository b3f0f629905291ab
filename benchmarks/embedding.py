"""Views of the evaluation photos, through the product's own pipeline and cache."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from photo_sets import PhotoSet

from cladewise.encoders.encoder import Seen, weights_digest
from cladewise.encoders.pipeline import Request, process
from cladewise.encoders.recipe import FULL, Recipe
from cladewise.guide.workshop import Workshop
from cladewise.photos.crop import Crop

SMALL = "facebook/dinov2-small"
BASE = "facebook/dinov2-base"


def views_of(
    requests: Iterable[Request], encoder: str = SMALL, recipe: Recipe = FULL
) -> np.ndarray:
    workshop = Workshop("cpu")
    maker = workshop.encoder(encoder, weights_digest(encoder, workshop.cache), recipe, "auto")
    return np.stack([Seen.unpack(it[0]).views for it in process(requests, [maker], workshop.cache)])


def with_views(photos: PhotoSet, encoder: str = SMALL, recipe: Recipe = FULL) -> PhotoSet:
    requests = (Request(str(file), (Crop(),)) for file in photos.files)
    return replace(photos, views=views_of(requests, encoder, recipe))
