import json

import pytest

TAXONOMY = """\
kingdom,phylum,class,order,family,genus,species
Animalia,Chordata,Aves,Anseriformes,Anatidae,Anas,Anas acuta
Animalia,Chordata,Aves,Anseriformes,Anatidae,Anas,Anas crecca
Animalia,Chordata,Aves,Anseriformes,Anatidae,Aix,Aix sponsa
Animalia,Chordata,Aves,Suliformes,Sulidae,Morus,Morus bassanus
Plantae,Tracheophyta,Magnoliopsida,Rosales,Moraceae,Morus,Morus alba
"""


@pytest.fixture
def write(tmp_path):
    """Save text, or anything else as JSON, and return the file."""

    def save(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def taxonomy(write):
    return write("taxonomy.csv", TAXONOMY)
