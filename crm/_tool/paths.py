"""Find the files that a user names, and what the names of their folders say about them."""

import glob
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# These formats keep dead data files beside the live ones. Each is known by its records.
_VERSIONED_FORMATS = {
    "Delta Lake": "_delta_log",
    "Apache Hudi": ".hoodie",
    "Apache Iceberg": "metadata/*.metadata.json*",
    "Spark Structured Streaming": "_spark_metadata",
}
_VERSIONED_HINT = "Read it with that format's own library, and pass the frame or an export."
_UNFINISHED_HINT = (
    "Let the job finish or run it again, or read the folder with Spark and export it."
)
# Spark and Dask keep these beside the data, where a pattern such as folder/* finds them.
_WRITER_RECORDS = re.compile(r"_(SUCCESS|(common_)?metadata|(started|committed)_\w+)")
_HIVE_EMPTY_CELL = "__HIVE_DEFAULT_PARTITION__"
# Files of one size nearly always differ within this many bytes, which saves reading the rest.
_COMPARED_BYTES = 2**16


def files(table: Any) -> list[Path]:
    """Expand a path, a folder, a pattern or a list of these."""
    found = []
    for name in _given_names(table):
        found += _matching_files(name)
    data_files = [path for path in found if not _WRITER_RECORDS.fullmatch(path.name)]
    # If nothing else was named, the user does mean these files.
    if data_files:
        found = data_files
    resolved = {path.resolve() for path in found}
    if len(resolved) < len(found):
        raise ValueError("a file is named twice, so its rows would count twice")
    folders = {path.parent for path in resolved}
    _check_unversioned(folders)
    for folder in sorted(folders):
        _check_finished(folder)
    return found


def copies(found: list[Path]) -> dict[Path, Path]:
    """For each file whose content comes again later, the first of those copies.

    Files in different Hive folders hold different rows, even if their bytes are the same.
    """
    groups = [[path for path in found if path.is_file()]]
    for trait in (_size_and_folder_columns, _digest_of_start, _digest):
        groups = [alike for group in groups for alike in _alike(group, trait)]
    return {group[0]: group[1] for group in groups}


def is_piped(path: Path) -> bool:
    """A dash means standard input, unless a file has that name."""
    return str(path) == "-" and not path.exists()


def folder_columns(path: Path) -> dict[str, str]:
    """Hive, Spark and pandas keep a column in the names of folders, such as action=coupon."""
    columns = {}
    for folder in path.parent.parts:
        if "=" in folder:
            name, cell = map(unquote, folder.split("=", maxsplit=1))
            columns[name] = "" if cell == _HIVE_EMPTY_CELL else cell
    return columns


def _given_names(table: Any) -> list[str]:
    given = table if isinstance(table, list | tuple) else [table]
    if not given or not all(isinstance(item, str | os.PathLike) for item in given):
        package = type(table).__module__.partition(".")[0]
        raise ValueError(
            "table must be a path, a list of paths, a pandas or Polars DataFrame, or a PyArrow "
            f"Table; got {package}.{type(table).__name__}"
        )
    return [os.path.expanduser(item) for item in given]


def _matching_files(name: str) -> list[Path]:
    # A file's own name may hold characters such as * and [, and is then no pattern.
    if os.path.exists(name) or is_piped(Path(name)):
        matches = [name]
    else:
        matches = glob.glob(name, recursive=True)
    found: set[Path] = set()
    for match in matches:
        found.update(_files_under(Path(match), above=frozenset()))
    if not found:
        raise ValueError(f"{name}: no such file")
    return sorted(found, key=_counting_order)


def _files_under(path: Path, above: frozenset[Path]) -> list[Path]:
    """The file itself, or all the files below a folder. The folders ``above`` led to it."""
    if path.is_symlink() and not path.exists():
        raise ValueError(f"{path} is a symbolic link that leads to nothing, or round in a loop")
    if not path.is_dir():
        return [path]
    folder = path.resolve()
    if folder in above:
        raise ValueError(f"{path} leads back to {folder}, through a loop of symbolic links")
    found = []
    for child in path.iterdir():
        if not _is_hidden(child):
            found += _files_under(child, above=above | {folder})
    _check_one_kind(path, found)
    return found


def _is_hidden(path: Path) -> bool:
    """Writers of Parquet folders keep their own records under such names, but _day=1 is data."""
    if path.name.startswith("_"):
        return not ("=" in path.name and path.is_dir())
    return path.name.startswith(".")


def _check_one_kind(folder: Path, found: list[Path]) -> None:
    suffixes = sorted({file.suffix.lower() for file in found if file.stat().st_size > 0})
    if len(suffixes) <= 1:
        return
    _check_unversioned({folder.resolve()})
    example = folder / f"*{suffixes[0]}"
    raise ValueError(
        f"{folder} holds more than one kind of file ({', '.join(suffixes)}). "
        f"Name those that you want, as in {example}"
    )


def _counting_order(path: Path) -> list[str | int]:
    """Part 2 comes before part 10."""
    parts = re.split(r"(\d+)", str(path))
    return [int(part) if part.isdecimal() else part for part in parts]


def _check_unversioned(folders: set[Path]) -> None:
    """Only the format's own records say which files are live, so no file in it can be trusted."""
    possible_roots = set(folders)
    for folder in folders:
        possible_roots.update(folder.parents)
    for root in sorted(possible_roots):
        for format_name, records in _VERSIONED_FORMATS.items():
            if any(root.glob(records)):
                raise ValueError(
                    f"{root} is a table in the {format_name} format, whose files may hold rows "
                    f"that were replaced, deleted or never committed. {_VERSIONED_HINT}"
                )


def _check_finished(folder: Path) -> None:
    """The files of a Spark job that failed or still runs may repeat some rows and lack others."""
    if "_temporary" in folder.parts:
        raise ValueError(
            f"{folder} holds the attempts of a Spark job that has not finished, so rows may count "
            f"twice. {_UNFINISHED_HINT}"
        )
    for started in sorted(folder.glob("_started_*")):
        committed = started.name.replace("_started_", "_committed_")
        if not (folder / committed).exists():
            raise ValueError(
                f"{folder} has {started.name} but no {committed}, so a Spark job has not finished "
                f"and rows may count twice. {_UNFINISHED_HINT}"
            )


def _alike(found: list[Path], trait: Callable[[Path], Hashable]) -> list[list[Path]]:
    """The groups of two or more files that share a trait."""
    groups = defaultdict(list)
    for path in found:
        try:
            groups[trait(path)].append(path)
        except OSError as error:
            raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    return [group for group in groups.values() if len(group) > 1]


def _size_and_folder_columns(path: Path) -> Hashable:
    return path.stat().st_size, frozenset(folder_columns(path).items())


def _digest_of_start(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(_COMPARED_BYTES)).digest()


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
