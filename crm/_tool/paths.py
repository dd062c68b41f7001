"""Find the files that a user names, and what the names of their folders say about them."""

import glob
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# These formats keep superseded data files beside the live ones. Each is known by its records.
_VERSIONED_FORMATS = {
    "Delta Lake": "_delta_log",
    "Apache Hudi": ".hoodie",
    "Apache Iceberg": "metadata/*.metadata.json*",
}
_VERSIONED_HINT = "Read it with that format's own library, and pass the frame or an export."
# A commit is named by its number, in twenty digits.
_DELTA_COMMITS = "_delta_log/" + "[0-9]" * 20 + ".json"
# Spark and Dask keep these beside the data, where a pattern such as folder/* finds them.
_WRITER_RECORDS = re.compile(r"_(SUCCESS|(common_)?metadata|(started|committed)_\w+)")
_HIVE_EMPTY_CELL = "__HIVE_DEFAULT_PARTITION__"


def files(table: Any, warnings: list[str]) -> list[Path]:
    """Expand a path, a folder, a pattern or a list of these. This may add to the ``warnings``."""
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
    _check_versioned_tables(resolved, warnings)
    return found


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
        found.update(_files_under(Path(match)))
    if not found:
        raise ValueError(f"{name}: no such file")
    return sorted(found, key=_counting_order)


def _files_under(path: Path) -> list[Path]:
    """The file itself, or all the files below a folder."""
    if not path.is_dir():
        return [path]
    found = []
    for child in path.iterdir():
        # Writers of Parquet folders keep their own records under such names.
        if not child.name.startswith((".", "_")):
            found += _files_under(child)
    _check_one_kind(path, found)
    return found


def _check_one_kind(folder: Path, found: list[Path]) -> None:
    suffixes = sorted({file.suffix.lower() for file in found if file.stat().st_size > 0})
    if len(suffixes) <= 1:
        return
    formats = list(_versioned_tables({folder.resolve()}).values())
    if formats:
        raise ValueError(f"{folder} is in a table of the {formats[0]} format. {_VERSIONED_HINT}")
    example = folder / f"*{suffixes[0]}"
    raise ValueError(
        f"{folder} holds more than one kind of file ({', '.join(suffixes)}). "
        f"Name those that you want, as in {example}"
    )


def _counting_order(path: Path) -> list[str | int]:
    """Part 2 comes before part 10."""
    parts = re.split(r"(\d+)", str(path))
    return [int(part) if part.isdecimal() else part for part in parts]


def _check_versioned_tables(resolved: set[Path], warnings: list[str]) -> None:
    """Refuse a file that is known to be superseded, and warn where one may be."""
    folders = {path.parent for path in resolved}
    for root, format_name in _versioned_tables(folders).items():
        superseded = _removed_from_delta(root) & resolved
        if superseded:
            raise ValueError(
                f"{min(superseded)} is no longer part of its {format_name} table, so its rows "
                f"would count twice or come back. {_VERSIONED_HINT}"
            )
        warnings.append(
            f"{root} is a table in the {format_name} format, whose records were not followed. If "
            "rows were ever compacted, updated or deleted, no guarantee is valid. "
            f"{_VERSIONED_HINT}"
        )


def _versioned_tables(folders: set[Path]) -> dict[Path, str]:
    """The root and the format of each versioned table that holds one of these folders."""
    possible_roots = set(folders)
    for folder in folders:
        possible_roots.update(folder.parents)
    tables = {}
    for root in sorted(possible_roots):
        for format_name, records in _VERSIONED_FORMATS.items():
            if any(root.glob(records)):
                tables[root] = format_name
    return tables


def _removed_from_delta(root: Path) -> set[Path]:
    """The files whose last mention in the commits of a Delta Lake table removes them."""
    removed: set[str] = set()
    for commit in sorted(root.glob(_DELTA_COMMITS)):
        try:
            actions = [json.loads(line) for line in commit.read_bytes().splitlines() if line]
            # A file that one commit both removes and adds is still live.
            removed |= _mentioned_files(actions, kind="remove")
            removed -= _mentioned_files(actions, kind="add")
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError(f"{commit} is not a valid commit of a Delta Lake table") from None
    return {root / name for name in removed}


def _mentioned_files(actions: list[Any], kind: str) -> set[str]:
    return {unquote(action[kind]["path"]) for action in actions if action.get(kind)}
