"""Choose the unlabelled photos that a guide will keep."""

import hashlib
from collections.abc import Sequence

from cladewise.encoders.cache import Cache
from cladewise.guide.lesson import Lesson, example_ids
from cladewise.photos.decode import UnusablePhotoError
from cladewise.records.example import Example
from cladewise.records.photo import Photo
from cladewise.records.taxon import ROOT

# Each is embedded and kept as an example is, and more than this add little.
_FOR_EACH_TAXON, _LEAST, _MOST = 20, 200, 3000


def choose_unlabelled(lesson: Lesson, photos: Sequence[Photo], cache: Cache) -> None:
    """Put an even sample of the photos in the place of the lesson's unlabelled ones."""
    taxa = {it.taxon for it in lesson.examples()}
    room = min(max(_FOR_EACH_TAXON * len(taxa), _LEAST), _MOST)
    earlier, lesson.unlabelled = lesson.unlabelled, {}
    for photo in sorted(photos, key=lambda it: hashlib.sha256(ascii(it.path).encode()).digest()):
        try:
            key, frame = example_ids(photo, cache)
        except UnusablePhotoError as error:
            lesson.failed.append(f"{photo.path}: {error}")
            continue
        if key not in lesson.old and key not in lesson.new:
            lesson.unlabelled[key] = earlier.get(key) or Example(
                key, frame, photo, ROOT, "", "", ""
            )
        if len(lesson.unlabelled) == room:
            break
    lesson.notes.append(f"Keeping {len(lesson.unlabelled):,} of {len(photos):,} unlabelled photos.")
