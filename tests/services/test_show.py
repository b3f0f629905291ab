import pytest


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "taxonomy.csv"
    path.write_text(
        "family,species,common_name,synonyms\n"
        "Ursidae,Ursus arctos,[bold]brown\x1b bear,\n"
        "Felidae,Panthera leo,lion,Felis leo\n"
        "Felidae,Lynx lynx,,\n"
    )
    return path


def test_the_tree_is_indented_in_alphabetical_order(cli, table):
    assert cli("taxonomy", "show", table).out.splitlines() == [
        "Felidae (family)",
        "  Lynx (genus)",
        "    Lynx lynx (species)",
        "  Panthera (genus)",
        "    Panthera leo (species) = lion, Felis leo",
        "Ursidae (family)",
        "  Ursus (genus)",
        r"    Ursus arctos (species) = [bold]brown\x1b bear",
    ]


def test_one_branch_is_shown_with_its_ancestors(cli, table):
    shown = cli("taxonomy", "show", table, "--under", "Lynx").out
    assert shown == "Felidae (family)\n  Lynx (genus)\n    Lynx lynx (species)\n"
    assert "did you mean 'Lynx'" in cli("taxonomy", "show", table, "--under", "Linx").err


def test_contradictions_are_pointed_out(cli, table):
    table.write_text(table.read_text() + "Ursidae,Lynx rufus,,\n")
    assert "the genus Lynx is under" in cli("taxonomy", "show", table).err
