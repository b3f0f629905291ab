"""Look at photos as a guide does."""

from collections.abc import Iterator, Sequence

from cladewise.encoders.pipeline import Request, process
from cladewise.encoders.recipe import Recipe
from cladewise.encoders.seen import Seen
from cladewise.guide.store import Settings
from cladewise.guide.whereabouts import ExifMaker, placed
from cladewise.guide.workshop import Speed, Workshop
from cladewise.photos.crop import crops_of
from cladewise.photos.decode import UnusablePhotoError
from cladewise.photos.exif import Taken
from cladewise.records.photo import Photo


def look(
    photos: Sequence[Photo],
    settings: Settings,
    recipe: Recipe,
    workshop: Workshop,
    speed: Speed,
    usual: Taken,
) -> Iterator[tuple[Photo, Seen | str]]:
    """Each photo with its place and date, and its views or the reason why it has none."""
    encoder = workshop.encoder(settings.encoder, settings.weights, recipe, speed)
    requests = (
        Request(photo.file, crops_of(photo.box, settings.context, settings.small_subjects))
        for photo in photos
        if not photo.problem
    )
    results = process(requests, [encoder, ExifMaker()], workshop.cache)
    for photo in photos:
        made = UnusablePhotoError(photo.problem) if photo.problem else next(results)
        if isinstance(made, UnusablePhotoError):
            yield photo, str(made)
        else:
            yield placed(photo, made[1][0], usual), Seen.unpack(made[0])
