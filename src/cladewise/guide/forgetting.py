"""Work out which examples a user means."""

from collections.abc import Sequence
from pathlib import Path

from cladewise.encoders.cache import Cache
from cladewise.encoders.pipeline import content_digest
from cladewise.photos.decode import UnusablePhotoError
from cladewise.records.errors import CladewiseError, bulleted
from cladewise.records.example import Example
from cladewise.records.photo import PHOTO_SUFFIXES
from cladewise.taxonomy.tree import Taxonomy, UnknownNameError

_HOW_TO_LIST = "`cladewise info GUIDE --examples` lists them."


def examples_meant(
    target: str, examples: Sequence[Example], taxonomy: Taxonomy, cache: Cache
) -> list[Example]:
    """`target` is an example's id, its file, its path as taught, or a taxon's name."""
    found = [it for it in examples if it.id == target] or _of_file(target, examples, cache)
    if found:
        return found
    if found := [it for it in examples if Path(it.photo.path) == Path(target)]:
        if len({it.frame for it in found}) > 1:
            choices = [f"{it.id}  {it.taxon.name}" for it in found]
            raise CladewiseError(bulleted(f"Several examples are '{target}'. Give an id:", choices))
        return found
    # Read as a name, a mistyped Alpha_rubra_03.jpg would take its whole species with it.
    if Path(target).suffix.lower() in PHOTO_SUFFIXES:
        raise CladewiseError(f"'{target}' is not an example of this guide. {_HOW_TO_LIST}")
    try:
        taxon = taxonomy.resolve(target)
    except UnknownNameError:
        close = "".join(f" Did you mean '{name}'?" for name in taxonomy.suggestions(target)[:1])
        raise CladewiseError(
            f"'{target}' is neither an example nor a taxon of this guide.{close} {_HOW_TO_LIST}"
        ) from None
    within = [it for it in examples if taxon.contains(it.taxon)]
    if not within:
        raise CladewiseError(f"The guide has no examples of {taxon.name}, so nothing was changed.")
    return [it for it in within if it.taxon == taxon] or within


def _of_file(file: str, examples: Sequence[Example], cache: Cache) -> list[Example]:
    try:
        digest = content_digest(file, cache).hex()
    except UnusablePhotoError:
        return []
    return [it for it in examples if digest.startswith(it.frame)]
