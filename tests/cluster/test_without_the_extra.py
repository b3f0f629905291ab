import subprocess
import sys

import pytest

WITHOUT = """
import sys
sys.modules.update(dict.fromkeys(["dask", "distributed", "fsspec", "pyarrow", "s3fs"]))
from cladewise.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("more", "extra"),
    [
        ((), None),
        (("--cluster", ""), "cluster"),
        (("--format", "parquet", "--output", "results"), "parquet"),
        (("s3://bucket/photos",), "cluster"),
    ],
)
def test_only_its_features_need_the_extra(guide, photos, tmp_path, more, extra):
    command = [sys.executable, "-c", WITHOUT, "identify", photos, *more, "--guide", guide.path]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    assert (f"run: pip install '.[{extra}]'" in finished.stderr) == bool(extra)
    assert (finished.returncode != 0) == bool(extra)
