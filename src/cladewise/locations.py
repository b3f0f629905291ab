"""Where Cladewise keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The cache of views, graphs and service replies. It can be deleted at any time."""
    return Path(os.environ.get("CLADEWISE_CACHE") or platformdirs.user_cache_dir("cladewise"))
