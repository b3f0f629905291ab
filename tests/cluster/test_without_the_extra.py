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
    ("more", "is_needed"),
    [
        ((), False),
        (("--cluster", ""), True),
        (("--format", "parquet", "--output", "results"), True),
        (("s3://bucket/photos",), True),
    ],
)
def test_only_its_features_need_the_extra(guide, photos, tmp_path, more, is_needed):
    command = [sys.executable, "-c", WITHOUT, "identify", photos, *more, "--guide", guide.path]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    assert ("run: pip install '.[cluster]'" in finished.stderr) == is_needed
    assert (finished.returncode != 0) == is_needed
