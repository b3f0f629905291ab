import pytest


@pytest.fixture
def written(tmp_path):
    """Save text as a file, and give its path."""

    def write(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write
