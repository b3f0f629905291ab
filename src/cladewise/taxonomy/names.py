"""Scientific names as people write them."""

import functools
import re
import unicodedata

from cladewise.records.taxon import MAIN_RANKS, NO_ORGANISM, PERSON, ROOT, UNRANKED, VEHICLE, Taxon

_NUMBERED_PREFIX = re.compile(r"^\d+\s*[.)\- ]\s*(?=[^\W\d])")
_QUALIFIER = re.compile(r"(?<!\S)(?:cf|aff|nr)\.?\s+|\?", re.IGNORECASE)
_OPEN_NAME = re.compile(r"^(\S+) (?:spp?|indet)\.?$", re.IGNORECASE)
_MORPHOSPECIES = re.compile(
    r"^(\S+) (?:gen\.? ?)?(?:morphospecies|morphosp|msp|sp)(?:\. ?| |(?=\d))(\S.*)$", re.IGNORECASE
)
_EPITHET = r"(?!(?:de|van|von|der|du|da|la|le)\b)[a-zë][a-zë-]+(?![\w'’])"
_BINOMIAL = re.compile(rf"^×? ?([A-Z][a-zë-]+) (?:\([A-Z][a-z]+\) )?(× ?|x )?({_EPITHET})(.*)$")
_NAME_AND_AUTHOR = re.compile(r"^([A-Z][a-z]+) (?:.*\b\d{4}\)?|\(?[A-Z]\w*\..*)$")
_INATURALIST_FOLDER = re.compile(r"\d{5}((?:_[A-Z][^_]*){6})_([^A-Z]+)")
_WITHOUT_MARKS = str.maketrans("×.-", "   ", "'’")
_RANK_BY_ENDING = (
    ("oideae", "subfamily"), ("aceae", "family"), ("idae", "family"), ("inae", "subfamily"),
    ("iformes", "order"),
)  # fmt: skip
_NOT_WILDLIFE = {
    **dict.fromkeys(("empty", "empties", "blank", "blanks", "no organism"), NO_ORGANISM),
    **dict.fromkeys(("nothing", "no animal", "misfire", "misfires"), NO_ORGANISM),
    **dict.fromkeys(("false trigger", "false triggers"), NO_ORGANISM),
    **dict.fromkeys(("person", "persons", "people", "human", "humans"), PERSON),
    **dict.fromkeys(("vehicle", "vehicles", "car", "cars"), VEHICLE),
}


def tidy(name: str) -> str:
    """The name with composed accents, spaces for underscores and no stray spaces."""
    name = name.encode(errors="backslashreplace").decode()  # A folder's name may be any bytes.
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split())


def name_key(name: str) -> str:
    """What two spellings of one name share: no case, hybrid sign, hyphen or apostrophe."""
    words = tidy(name).translate(_WITHOUT_MARKS).casefold().split()
    return " ".join(word for at, word in enumerate(words) if word != "x" or at == len(words) - 1)


def is_no_name(name: str) -> bool:
    """Blank, or the word that results keep for the root."""
    return name_key(name) in ("", name_key(ROOT.name))


@functools.lru_cache(maxsize=1024)
def not_wildlife(name: str) -> Taxon | None:
    """What a label such as "blank" or "Human" stands for; None for any organism's name."""
    return _NOT_WILDLIFE.get(name_key(undecorated(name)))


def or_stand_in(taxon: Taxon) -> Taxon:
    """A lineage of nothing but such labels is no taxon. The weevil genus Car has ancestors."""
    meant = (not_wildlife(name) for _, name in taxon.lineage)
    first = next(meant, None)
    return first if first and all(other == first for other in meant) else taxon


def undecorated(name: str) -> str:
    """The name without a numbered prefix or a "cf."."""
    return tidy(_QUALIFIER.sub("", _NUMBERED_PREFIX.sub("", tidy(name))))


def morphospecies(name: str) -> tuple[str, str] | None:
    """("Carabidae", "sp. 3") for "Carabidae sp. 3" and its other spellings."""
    match = _MORPHOSPECIES.match(name)
    return (match[1], f"sp. {match[2]}") if match else None


def canonical(name: str) -> str:
    """An undecorated name without authors, subgenus, subspecies or a bare "sp."."""
    if parts := morphospecies(name):
        return " ".join(parts)
    if match := _OPEN_NAME.match(name):
        return match[1]
    # In "Anas acuta x Anas crecca" the first binomial is a parent, not the organism.
    if (match := _BINOMIAL.match(name)) and not re.search(r" [x×] |/", match[4]):
        return f"{match[1]} {'× ' if match[2] else ''}{match[3]}"
    if match := _NAME_AND_AUTHOR.match(name):
        return match[1]
    return name


def genus_of(name: str) -> str | None:
    """The genus of a binomial; None for any other name."""
    match = None if morphospecies(name) or is_open(name) else _BINOMIAL.match(name)
    return match[1] if match else None


def is_open(name: str) -> bool:
    """Whether the name is like "Carabus sp.", which says no more than "Carabus"."""
    return bool(_OPEN_NAME.match(name))


def with_genus(genus: str, species: str) -> str:
    """The whole name, from a species column that may hold the epithet alone."""
    if not genus or not species[:1].islower():
        return species
    # The space tells "vulpes vulpes" from the epithet "vulpes".
    is_whole = tidy(species).casefold().startswith(f"{genus.casefold()} ")
    return species[0].upper() + species[1:] if is_whole else f"{genus} {species}"


def implied_taxon(name: str) -> Taxon:
    """The lineage that a name gives by itself, for use without a taxonomy table."""
    written = undecorated(name)
    name = canonical(written)
    if parts := morphospecies(name):
        return _group(parts[0], otherwise="genus").child("species", name)
    if genus := genus_of(name):
        return ROOT.child("genus", genus).child("species", name)
    return _group(name, otherwise="genus" if is_open(written) else UNRANKED)


def folder_lineage(folder: str) -> Taxon | None:
    """From iNaturalist 2021's "00123_Kingdom_Phylum_Class_Order_Family_Genus_epithet"."""
    match = _INATURALIST_FOLDER.fullmatch(folder)
    if not match:
        return None
    above = match[1].split("_")[1:]
    return Taxon(tuple(zip(MAIN_RANKS, (*above, tidy(f"{above[-1]} {match[2]}")), strict=True)))


def _group(name: str, otherwise: str) -> Taxon:
    rank = next((rank for ending, rank in _RANK_BY_ENDING if name.endswith(ending)), otherwise)
    return ROOT.child(rank, name)
