"""Give a taxon another name. Its examples, records and decisions go with it."""

from dataclasses import replace

from cladewise.guide import sightings
from cladewise.guide.lesson import Lesson
from cladewise.guide.store import Store
from cladewise.records.errors import CladewiseError, bulleted
from cladewise.records.taxon import Taxon
from cladewise.taxonomy import lineages, names
from cladewise.taxonomy.tree import Entry, Taxonomy


def renamed(store: Store, old_name: str, new_name: str) -> tuple[Lesson, Taxon]:
    """The old name stays as a synonym. A name that the guide has already merges the two taxa."""
    taxonomy = Taxonomy(store.entries())
    old = taxonomy.resolve(old_name)
    new = _new_taxon(old, names.tidy(new_name), taxonomy)

    def moved(taxon: Taxon) -> Taxon:
        if not old.contains(taxon):
            return taxon
        taxon = lineages.graft(taxon, old, new)
        if taxon.rank == "species" and taxon != new and taxon.name.startswith(f"{old.name} "):
            return taxon.parent.child("species", new.name + taxon.name.removeprefix(old.name))
        return taxon

    entries = []
    for entry in (*taxonomy.entries, Entry(old, source=str(store.path))):
        taxon = moved(entry.taxon)
        former = () if taxon.name == entry.taxon.name else (entry.taxon.name,)
        entries.append(replace(entry, taxon=taxon, synonyms=(*entry.synonyms, *former)))
    taxonomy, before = Taxonomy(entries), taxonomy.conflicts()
    if conflicts := [it for pair, it in taxonomy.conflicts().items() if pair not in before]:
        raise CladewiseError(bulleted("Nothing was renamed:", conflicts))
    examples = {
        it.id: replace(it, taxon=moved(it.taxon), name=moved(it.taxon).name)
        if old.contains(it.taxon)
        else it
        for it in store.examples()
    }
    lesson = Lesson(taxonomy, examples, unlabelled={it.id: it for it in store.unlabelled()})
    lesson.occurrences = sightings.pooled((moved(k), it) for k, it in store.occurrences().items())
    return lesson, new


def _new_taxon(old: Taxon, name: str, taxonomy: Taxonomy) -> Taxon:
    if names.is_no_name(name):
        raise CladewiseError(f"'{name}' cannot be a taxon's name. Give another.")
    if same := [it for it in taxonomy if it.lineage[-1] == (old.rank, name)]:
        return same[0] if len(same) == 1 else taxonomy.resolve(name)
    genus = names.genus_of(name) if old.rank == "species" else None
    if not genus or genus == old.name_at("genus"):
        return old.parent.child(old.rank, name)
    above = next((it.parent for it in old.path() if it.rank == "genus"), old.parent)
    return taxonomy.rehome(above.child("genus", genus)).child("species", name)
