"""Sum up what a guide holds."""

from collections import Counter

from cladewise.guide import sightings
from cladewise.guide.places import all_records
from cladewise.guide.reports import GuideInfo, TaughtTaxon
from cladewise.guide.store import FORMAT_VERSION, Store
from cladewise.taxonomy.tree import Taxonomy


def info_of(store: Store) -> GuideInfo:
    settings, taxonomy, examples = store.settings, Taxonomy(store.entries()), store.examples()
    counts = Counter(example.taxon for example in examples)
    labels = {example.taxon: example.name for example in examples}
    taxa = (
        TaughtTaxon(it, taxonomy.unique_name(it), taxonomy.common_name(it), labels[it], counts[it])
        for it in sorted(counts)
    )
    return GuideInfo(
        encoder=settings.encoder,
        context=settings.context,
        recipe=settings.recipe,
        recipe_reason=settings.recipe_reason,
        taxa=tuple(taxa),
        examples=len(examples),
        held_out=settings.held_out,
        held_out_accuracy=settings.held_out_right / settings.held_out
        if settings.held_out
        else None,
        format_version=FORMAT_VERSION,
        confidence=settings.thresholds[0],
        group_confidence=settings.thresholds[1],
        small_subjects=settings.small_subjects,
        unlabelled=len(store.unlabelled()),
        place_records=sightings.count(all_records(examples, store.occurrences())),
        place_weight=settings.place_weight,
        sensitive=tuple(store.sensitive_taxa()),
    )
