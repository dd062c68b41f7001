"""Fetch the public data sets that the book reads and does not ship."""

import hashlib
import http.client
import os
import urllib.request
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crm"


def fetch(url: str, algorithm: str, checksum: str, how_to_get: str) -> bytes:
    """The content at ``url``, if it has the checksum. Any error ends with ``how_to_get``."""
    name = url.rpartition("/")[2]
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content: bytes = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise OSError(f"could not download {name} ({error}). This {how_to_get}") from error
    if hashlib.new(algorithm, content, usedforsecurity=False).hexdigest() != checksum:
        raise OSError(
            f"the download of {name} has the wrong checksum, and was not kept. This {how_to_get}"
        )
    return content


def keep(content: bytes, path: Path) -> None:
    """Write a file whole or not at all, so that a run that is cut short leaves no half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
