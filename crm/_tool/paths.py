"""The files that a user names."""

import glob
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# These formats keep superseded data files beside the live ones. Each is known by its records.
_VERSIONED = {
    "Delta Lake": "_delta_log",
    "Apache Hudi": ".hoodie",
    "Apache Iceberg": "metadata/*.metadata.json*",
}
_READ_IT_PROPERLY = "Read it with that format's own library, and pass the frame or an export."
# Spark and Dask keep these beside the data, where a pattern such as folder/* finds them.
_RECORDS = re.compile(r"_(SUCCESS|(common_)?metadata|(started|committed)_\w+)")


def files(table: Any, warnings: list[str]) -> list[Path]:
    """Expand a path, a folder, a pattern or a list of these."""
    given, found = table if isinstance(table, list | tuple) else [table], []
    if not given or not all(isinstance(item, str | os.PathLike) for item in given):
        kind = f"{type(table).__module__.partition('.')[0]}.{type(table).__name__}"
        raise ValueError(
            "table must be a path, a list of paths, a pandas or Polars DataFrame, or a PyArrow "
            f"Table; got {kind}"
        )
    for path in map(os.path.expanduser, given):
        exact = os.path.exists(path) or is_piped(Path(path))
        named = [path] if exact else glob.glob(path, recursive=True)
        matches = {file for match in named for file in _inside(Path(match))}
        if not matches:
            raise ValueError(f"{path}: no such file")
        found += sorted(matches, key=_counting_order)
    found = [path for path in found if not _RECORDS.fullmatch(path.name)] or found
    if len({path.resolve() for path in found}) < len(found):
        raise ValueError("a file is named twice, so its rows would count twice")
    for root, name in _versioned_tables({path.resolve().parent for path in found}).items():
        if old := _removed_from_delta(root) & {path.resolve() for path in found}:
            raise ValueError(
                f"{min(old)} is no longer part of its {name} table, so its rows would count "
                f"twice or come back. {_READ_IT_PROPERLY}"
            )
        warnings.append(
            f"{root} is a table in the {name} format, whose records were not followed. If rows "
            f"were ever compacted, updated or deleted, no guarantee is valid. {_READ_IT_PROPERLY}"
        )
    return found


def is_piped(path: Path) -> bool:
    return str(path) == "-" and not path.exists()


def folder_columns(path: Path) -> dict[str, str]:
    """Hive, Spark and pandas keep a column in the names of folders, such as action=coupon."""
    pairs = [map(unquote, part.split("=", 1)) for part in path.parent.parts if "=" in part]
    return {name: "" if cell == "__HIVE_DEFAULT_PARTITION__" else cell for name, cell in pairs}


def _versioned_tables(folders: set[Path]) -> dict[Path, str]:
    roots = sorted({root for folder in folders for root in (folder, *folder.parents)})
    return {root: name for root in roots for name, at in _VERSIONED.items() if any(root.glob(at))}


def _removed_from_delta(root: Path) -> set[Path]:
    """The files whose last mention in the commits of a Delta Lake table removes them."""
    live: dict[str, bool] = {}
    for commit in sorted(root.glob("_delta_log/" + "[0-9]" * 20 + ".json")):
        try:
            actions = [json.loads(line) for line in commit.read_bytes().splitlines() if line]
            for kind in ("remove", "add"):
                live |= {unquote(a[kind]["path"]): kind == "add" for a in actions if a.get(kind)}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError(f"{commit} is not a valid commit of a Delta Lake table") from None
    return {root / name for name, is_live in live.items() if not is_live}


def _inside(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Writers of Parquet folders keep their own records under such names.
    found = [f for child in path.iterdir() if child.name[0] not in "._" for f in _inside(child)]
    if len(kinds := sorted({f.suffix.lower() for f in found if f.stat().st_size})) > 1:
        for name in _versioned_tables({path.resolve()}).values():
            raise ValueError(f"{path} is in a table of the {name} format. {_READ_IT_PROPERLY}")
        raise ValueError(
            f"{path} holds more than one kind of file ({', '.join(kinds)}). "
            f"Name those that you want, as in {path / ('*' + kinds[0])}"
        )
    return found


def _counting_order(path: Path) -> list[Any]:
    """Part 2 comes before part 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(path)))]
