"""Read and write the policy file: a NumPy .npz archive of plain arrays, with a JSON header.

Each policy says what goes into it. Only the newest version is written, and every one is read.
"""

import json
import struct
import zlib
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from crm._objects import output
from crm._objects.output import Location as Location

FORMAT = "bayesian-crm policy"
VERSION = 3

Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]

# A zip entry starts with a record that ends in the lengths of its name and of its extra field.
_ENTRY_RECORD = struct.Struct("<26xHH")
_FIRST_ENTRY = b"header.npy"
# The first entry names the format within this many bytes, and the file within that many.
_START_OF_ENTRY = 192
_START_OF_FILE = 1024

# What a policy may promise, from the least to the most.
_GUARANTEES = ("no guarantee", "a vacuous guarantee", "a guarantee")


def write(path: Location, header: Header, arrays: Arrays, *, force: bool = False) -> None:
    """Unless it is forced, this replaces only a policy that promises no more than the new one."""
    text = json.dumps({"format": FORMAT, "version": VERSION} | header, allow_nan=False)
    contents: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    output.write(
        path,
        lambda file: np.savez_compressed(file, **contents),
        reason_to_keep=partial(_reason_to_keep, new_guarantee=_guarantee_in(header)),
        force=force,
    )


def check_target(path: Location, *, force: bool) -> None:
    """Raise unless a certified policy could be written there."""
    reason_to_keep = partial(_reason_to_keep, new_guarantee="a guarantee")
    output.check(path, reason_to_keep=reason_to_keep, force=force)


def read(path: Location) -> tuple[Header, Arrays]:
    contents = _contents(path)
    if contents is None:
        raise ValueError(f"{path} is not a policy file, or it is damaged")
    header, _ = contents
    if header["version"] > VERSION:
        raise ValueError(
            f"{path} has format version {header['version']}, and this release reads up to "
            f"{VERSION}. Upgrade bayesian-crm."
        )
    return contents


def _contents(path: Location) -> tuple[Header, Arrays] | None:
    """None unless it is a whole policy file, of any version."""
    with open(path, "rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
            version = header["version"]
            is_ours = header["format"] == FORMAT and type(version) is int and version >= 1
        except MemoryError:
            raise
        except Exception:
            # A damaged byte can select any of Python's decompressors, and each has its own error.
            return None
    return (header, arrays) if is_ours else None


def _reason_to_keep(path: Path, *, new_guarantee: str) -> str | None:
    contents = _contents(path)
    if contents is None:
        return None if _starts_as_policy_file(path) else "it is not a policy file"
    header, _ = contents
    old_guarantee = _guarantee_in(header)
    if _GUARANTEES.index(new_guarantee) < _GUARANTEES.index(old_guarantee):
        return f"its policy has {old_guarantee}, and the new one has {new_guarantee}"
    return None


def _guarantee_in(header: Header) -> str:
    certificate = header.get("certificate")
    if not isinstance(certificate, dict) or certificate.get("withdrawn") is not None:
        return "no guarantee"
    return "a vacuous guarantee" if certificate.get("vacuous") else "a guarantee"


def _starts_as_policy_file(path: Path) -> bool:
    """A zip archive lists its entries at its end, so one that is cut is read from its start."""
    with path.open("rb") as file:
        start = file.read(_START_OF_FILE)
    if not start[_ENTRY_RECORD.size :].startswith(_FIRST_ENTRY):
        return False
    name_length, extra_length = _ENTRY_RECORD.unpack_from(start)
    compressed = start[_ENTRY_RECORD.size + name_length + extra_length :]
    decompressor = zlib.decompressobj(wbits=-zlib.MAX_WBITS)
    try:
        entry = decompressor.decompress(compressed, max_length=_START_OF_ENTRY)
    except zlib.error:
        return False
    # If it ends before it could name the format, it holds nothing that could be lost.
    is_cut_early = len(entry) < _START_OF_ENTRY and not decompressor.eof
    return FORMAT.encode() in entry or (is_cut_early and len(start) < _START_OF_FILE)
