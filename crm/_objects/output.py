"""Write a file without losing another. Policies and plots are both written here."""

import contextlib
import errno
import os
import shutil
import stat
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeAlias

from crm import _validation as validate

Location: TypeAlias = str | os.PathLike[str]
# From a file that is not empty, why it must be kept, or None if it may be replaced.
ReasonToKeep: TypeAlias = Callable[[Path], str | None]

_ANYONE_MAY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


class FileKeptError(ValueError):
    """A file was not replaced. The command words the remedy in its own way."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause}. Choose another name, or pass force=True to replace it."


def check(path: Location, *, reason_to_keep: ReasonToKeep, force: bool) -> None:
    """Raise whatever ``write`` would refuse, so that it can be known before a long computation."""
    force = validate.flag("force", force)
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", os.fspath(path))
    if _is_read_only(target.parent):
        raise PermissionError(errno.EACCES, "its folder is read-only", os.fspath(path))
    if not os.path.lexists(target):
        return
    if not target.is_file():
        raise ValueError(f"path must name a file; {path} is something else")
    if _is_read_only(target):
        raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))
    if force or target.stat().st_size == 0:
        return
    reason = reason_to_keep(target)
    if reason is not None:
        raise FileKeptError(f"{path} was kept, because {reason}")


def write(
    path: Location, fill: Callable[[BinaryIO], object], *, reason_to_keep: ReasonToKeep, force: bool
) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    check(path, reason_to_keep=reason_to_keep, force=force)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_permissions(target, draft)
            fill(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _is_read_only(path: Path) -> bool:
    # The system would let root write to anything, but whoever made it read-only meant it.
    return not os.access(path, os.W_OK) or not path.stat().st_mode & _ANYONE_MAY_WRITE


def _copy_permissions(old: Path, new: Path) -> None:
    """Whoever could not read the old file must not be able to read the new one."""
    if sys.platform != "win32":
        # Anyone may keep a group that they belong to, but only root may keep another owner.
        for owner in (-1, old.stat().st_uid):
            with contextlib.suppress(OSError):
                os.chown(new, owner, old.stat().st_gid)
    if new.stat().st_mode != old.stat().st_mode:
        shutil.copymode(old, new)
