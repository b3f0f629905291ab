import pytest
from hypothesis import given
from hypothesis import strategies as st

from cladewise.taxonomy import names


@pytest.mark.parametrize(
    ("written", "lineage"),
    [
        ("Bombus terrestris", {"genus": "Bombus", "species": "Bombus terrestris"}),
        ("012.Bombus_terrestris", {"genus": "Bombus", "species": "Bombus terrestris"}),
        ("Bombus\xa0terrestris audax", {"genus": "Bombus", "species": "Bombus terrestris"}),
        ("Bombus cf. terrestris", {"genus": "Bombus", "species": "Bombus terrestris"}),
        ("Bombus (Psithyrus) vestalis (Geoffroy, 1785)",
         {"genus": "Bombus", "species": "Bombus vestalis"}),
        ("Mentha x piperita", {"genus": "Mentha", "species": "Mentha × piperita"}),
        ("Bombus sp.", {"genus": "Bombus"}),
        ("Carabidae", {"family": "Carabidae"}),
        ("Carabidae spp.", {"family": "Carabidae"}),
        ("Carabidae sp. 3", {"family": "Carabidae", "species": "Carabidae sp. 3"}),
        ("Carabidae_sp3", {"family": "Carabidae", "species": "Carabidae sp. 3"}),
        ("Carabus sp. A", {"genus": "Carabus", "species": "Carabus sp. A"}),
        ("Carabus splendens", {"genus": "Carabus", "species": "Carabus splendens"}),
        ("moth", {"unranked": "moth"}),
    ],
)  # fmt: skip
def test_a_name_gives_what_lineage_it_can_by_itself(written, lineage):
    assert names.implied_taxon(written).lineage == tuple(lineage.items())


def test_a_hybrid_formula_is_not_its_first_parent():
    assert names.canonical("Anas acuta x Anas crecca") == "Anas acuta x Anas crecca"


def test_an_open_name_is_no_binomial():
    assert names.genus_of("Carabidae sp.") is None


@given(st.text(st.sampled_from("Aabpsx×._ -'()3"), max_size=20))
def test_underscores_case_and_padding_never_change_a_names_key(name):
    assert names.name_key(f" {name.upper().replace(' ', '_')} ") == names.name_key(name)
