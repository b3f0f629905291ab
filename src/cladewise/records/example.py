"""An example that a guide has learned from."""

from dataclasses import dataclass

from cladewise.records.photo import Photo
from cladewise.records.taxon import Taxon


@dataclass(frozen=True, slots=True)
class Example:
    """A photo, or a box in one, that a person has named.

    `id` comes from the photo's content and box, and `frame` from its content alone. `name` is the
    name as it was written. `side` is that of a square of as many pixels. `named_at` is ISO 8601.
    """

    id: str
    frame: str
    photo: Photo
    taxon: Taxon
    name: str
    named_by: str
    named_at: str
    side: float = 0
