import pytest
from hypothesis import given
from hypothesis import strategies as st

from cladewise.research.hierarchical.parsing import chosen_letter, stated_lineage, stated_name

OPTIONS = {"A": "Larus", "B": "Larus canus", "C": "Corvus corax", "D": "Pica"}


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("Answer: C", "C"),
        (" c.", "C"),
        ("(B)", "B"),
        ("**D**", "D"),
        ("The answer is A.", "A"),
        ("Answer: A Larus", "A"),
        ("B. Larus canus", "B"),
        ("Based on the bill, C", "C"),
        ("A raven, Corvus corax.", "C"),
        ("larus canus", "B"),
        ("<think>A or B?</think><answer>D</answer>", "D"),
        ("Option A has a longer bill, so the answer is B", "B"),
        ("The answer is a gull", None),
        ("A bird", None),
        ("A or B", None),
        ("A. Larus\nB. Larus canus", None),
        ("B. Pica", None),
        ("E", None),
        ("", None),
    ],
)
def test_letters(reply, letter):
    assert chosen_letter(reply, OPTIONS) == letter


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("Species: *Corvus corax* Linnaeus, 1758", "Corvus corax"),
        ("It looks like corvus corax, the raven.", "Corvus corax"),
        ("Corvus frugilegus (rook)", "Corvus frugilegus"),
        ("I don't know.", "Unknown"),
        ("This is some kind of black bird", None),
    ],
)
def test_names(reply, name):
    assert stated_name(reply, OPTIONS.values()) == name


def test_lineages():
    read = stated_lineage(
        "- **Order:** Coleoptera\nSuborder: Adephaga\ngenus: Carabus\nSpecies: goryi"
    )
    assert list(read.values()) == ["Coleoptera", "Unknown", "Carabus", "Carabus goryi"]
    assert stated_lineage("What a fine beetle that is!") is None


@given(
    st.lists(
        st.sampled_from(["A", "Order:", "answer", "<answer>", "\\boxed{", "}", " ", "\n", "(", "é"])
    )
)
def test_no_reply_breaks_a_parser(parts):
    reply = "".join(parts)
    assert chosen_letter(reply, OPTIONS) in (None, *OPTIONS)
    assert stated_name(reply) != ""
    assert len(stated_lineage(reply) or range(4)) == 4
