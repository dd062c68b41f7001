"""Kevin Hillstrom's e-mail experiment, from the MineThatData challenge of 2008.

The file has no licence text, so the book does not ship it. ``make data`` downloads it.
"""

import gzip
import hashlib
import os
import sys
import zlib
from pathlib import Path

from support import downloads

# Notebook cells that need the file have this tag.
TAG = "hillstrom"
HOW_TO_GET = (
    "needs Hillstrom's e-mail experiment: run `make data`, or set CRM_HILLSTROM to the full path "
    "of its CSV file, plain or gzipped"
)

_URL = (
    "http://www.minethatdata.com/"
    "Kevin_Hillstrom_MineThatData_E-MailAnalytics_DataMiningChallenge_2008.03.20.csv"
)
# Of the plain file, as TensorFlow Datasets records it.
_SHA256 = "0e5893329d8b93cefecc571777672028290ab69865718020c78c7284f291aece"


def find() -> Path | None:
    """The file, if there is one. A file that the user names is the only one tried."""
    return _path() if _path().is_file() else None


def download() -> Path:
    path = _path()
    if path.is_dir():
        raise ValueError(f"{path} is a folder. This {HOW_TO_GET}")
    content = downloads.fetch(_URL, "sha256", _SHA256, HOW_TO_GET)
    downloads.keep(gzip.compress(content) if path.suffix == ".gz" else content, path)
    return path


def read() -> bytes:
    """The plain CSV file, checked to be the one that Hillstrom published."""
    if (path := find()) is None:
        raise FileNotFoundError(f"there is no file {_path()}. This {HOW_TO_GET}")
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from error
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise ValueError(
            f"{path} has the wrong checksum, so it is not the file as Hillstrom published it. "
            f"Saving it from a spreadsheet can do this. The original is at {_URL}"
        )
    return content


def main() -> None:
    try:
        path = find() or download()
        read()
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    print(f"Hillstrom's e-mail experiment is in {path}")


def _path() -> Path:
    return Path(os.environ.get("CRM_HILLSTROM") or downloads.cache_folder() / "hillstrom.csv")


if __name__ == "__main__":
    main()
