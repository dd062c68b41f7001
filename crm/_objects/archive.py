"""Read and write the policy file: a NumPy .npz archive of plain arrays, with a JSON header.

Each policy says what goes into it. Only the newest version is written, and every one is read.
"""

import contextlib
import json
import os
import shutil
import sys
import uuid
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FORMAT = "bayesian-crm policy"
VERSION = 3

Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]
Location: TypeAlias = str | os.PathLike[str]


def write(path: Location, header: Header, arrays: Arrays) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    text = json.dumps({"format": FORMAT, "version": VERSION} | header, allow_nan=False)
    contents: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"path must name a file; {path} is something else")
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_permissions(target, draft)
            np.savez_compressed(file, **contents)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    """Whoever could not read the old file must not be able to read the new one."""
    if sys.platform != "win32":
        # Anyone may keep a group that they belong to, but only root may keep another owner.
        for owner in (-1, old.stat().st_uid):
            with contextlib.suppress(OSError):
                os.chown(new, owner, old.stat().st_gid)
    if new.stat().st_mode != old.stat().st_mode:
        shutil.copymode(old, new)


def read(path: Location) -> tuple[Header, Arrays]:
    with open(path, "rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            header = json.loads(arrays.pop("header").tobytes())
            is_ours = header["format"] == FORMAT
            is_newer = header["version"] > VERSION
        except MemoryError:
            raise
        except Exception:
            # A damaged byte can select any of Python's decompressors, and each has its own error.
            is_ours = False
    if not is_ours:
        raise ValueError(f"{path} is not a policy file, or it is damaged")
    if is_newer:
        raise ValueError(
            f"{path} has format version {header['version']}, and this release reads up to "
            f"{VERSION}. Upgrade bayesian-crm."
        )
    return header, arrays
