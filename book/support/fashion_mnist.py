"""The Fashion-MNIST images of Xiao, Rasul and Vollgraf (Zalando Research).

``make data`` downloads them if they are not yet on this machine.
"""

import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from support import downloads

HOW_TO_GET = (
    "needs Fashion-MNIST: run `make data`, or `apt-get install dataset-fashion-mnist`, "
    "or set CRM_FASHION_MNIST to a folder that holds its four .gz files"
)

_URL = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
# As its makers publish them. Debian recompresses the files, so these fit only the download.
_MD5 = {
    "train-images-idx3-ubyte.gz": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "t10k-images-idx3-ubyte.gz": "bef4ecab320f06d8554ea6380940ec79",
    "train-labels-idx1-ubyte.gz": "25c81989df183df01b3e8a0aad5dffbe",
    "t10k-labels-idx1-ubyte.gz": "bb300cfdad3c16e7a12a480ee83cd310",
}
_DEBIAN = Path("/usr/share/datasets/fashion-mnist")


def find() -> Path | None:
    """The folder that holds the data. A folder that the user names is the only one tried."""
    named = os.environ.get("CRM_FASHION_MNIST")
    for folder in [Path(named)] if named else [_DEBIAN, _download_folder()]:
        if all((folder / name).is_file() for name in _MD5):
            return folder
    return None


def download() -> Path:
    folder = _download_folder()
    for name, checksum in _MD5.items():
        if not (folder / name).exists():
            downloads.keep(downloads.fetch(_URL + name, "md5", checksum, HOW_TO_GET), folder / name)
    return folder


@cache
def load() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """All 70,000 images, as rows of 784 pixels, and their labels."""
    folder = find() or download()
    parts = [read_idx(folder / name) for name in _MD5]
    return np.concatenate(parts[:2]).reshape(-1, 784), np.concatenate(parts[2:])


def read_idx(path: Path) -> NDArray[np.uint8]:
    try:
        content = gzip.decompress(path.read_bytes())
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (gzip.BadGzipFile, EOFError, IndexError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or is not a gzipped IDX file: {error}") from error


def _download_folder() -> Path:
    return Path(os.environ.get("CRM_FASHION_MNIST") or downloads.cache_folder() / "fashion-mnist")


if __name__ == "__main__":
    print(f"Fashion-MNIST is in {find() or download()}")
