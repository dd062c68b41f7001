import gzip
import hashlib

import numpy as np
import pytest

from support import fashion_mnist
from support.protocol import fashion_trial


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local stand-in for the makers' site, with four tiny files."""
    content = gzip.compress(bytes([0, 0, 8, 2, 0, 0, 0, 1, 0, 0, 0, 2, 7, 9]))
    for name in fashion_mnist._MD5:
        (tmp_path / name).write_bytes(content)
        monkeypatch.setitem(fashion_mnist._MD5, name, hashlib.md5(content).hexdigest())
    monkeypatch.setattr(fashion_mnist, "_URL", tmp_path.as_uri() + "/")
    monkeypatch.setenv("CRM_FASHION_MNIST", str(tmp_path / "mine"))
    return tmp_path


def test_downloads_into_the_named_folder(mirror):
    assert fashion_mnist.find() is None
    assert fashion_mnist.download() == fashion_mnist.find() == mirror / "mine"
    assert fashion_mnist.read_idx(mirror / "mine/t10k-labels-idx1-ubyte.gz").tolist() == [[7, 9]]


def test_a_bad_download_is_not_kept(mirror):
    (mirror / "train-images-idx3-ubyte.gz").write_bytes(b"junk")
    with pytest.raises(OSError, match="wrong checksum"):
        fashion_mnist.download()
    assert not list(mirror.glob("mine/*"))
    with pytest.raises(ValueError, match="damaged"):
        fashion_mnist.read_idx(mirror / "train-images-idx3-ubyte.gz")


def test_a_failed_download_says_how_else_to_get_the_data(mirror):
    (mirror / "train-images-idx3-ubyte.gz").unlink()
    with pytest.raises(OSError, match="apt-get install dataset-fashion-mnist"):
        fashion_mnist.download()


@pytest.mark.fashion_mnist
def test_the_protocol():
    trial = fashion_trial(seed=0)
    assert np.bincount(fashion_mnist.load()[1]).tolist() == [7000] * 10
    assert trial.log.contexts.shape == (59_000, 785) and trial.images.shape == (10_000, 785)
    assert trial.rewards(trial.logger)[0] == pytest.approx(0.51, abs=0.015)
