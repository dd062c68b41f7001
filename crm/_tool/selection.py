"""Match the wanted columns with those that one file or frame has."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from crm._tool.batches import Reading
from crm._tool.engines import pa
from crm._tool.names import key

# A column's name, and then the keys that lead to a value which is nested in it.
ColumnPath: TypeAlias = tuple[Any, ...]
# Some rows of a source, with one array for each path that its reader was told to read.
Arrays: TypeAlias = list[pa.Array]


@dataclass
class Selection:
    """A reader offers its columns to ``choose``, and then yields those that it is told to."""

    source: str
    wanted: list[str]
    reading: Reading
    # The names of a file's folders give these columns, each with one value for all the rows.
    folder_columns: dict[str, str] = field(default_factory=dict)
    # These three stay empty until ``choose`` is called, and so for a file with no header.
    chosen: dict[str, ColumnPath] = field(default_factory=dict)
    also_chosen: dict[str, ColumnPath] = field(default_factory=dict)
    to_read: list[ColumnPath] = field(default_factory=list)

    def choose(
        self, offered: list[ColumnPath], note: str = "", compound: Collection[ColumnPath] = ()
    ) -> list[ColumnPath]:
        """The paths to read. The ``note`` joins the message about a column that is missing.

        The ``compound`` paths hold lists, structs or objects, and are read only if asked by name.
        """
        visible = self._visible(offered)
        positions = self.reading.locate(
            wanted=self.wanted,
            found=[dotted(path) for path in visible],
            source=self.source,
            note=note,
        )
        self.chosen = {name: visible[position] for name, position in positions.items()}
        # A policy with no features wants no column, and then the first one counts the rows.
        if visible and not self.chosen:
            self.chosen = {"": visible[0]}
        self.also_chosen = self._also_wanted([path for path in visible if path not in compound])
        distinct = dict.fromkeys([*self.chosen.values(), *self.also_chosen.values()])
        self.to_read = [path for path in distinct if path in offered]
        # If the folders give all that is wanted, some column must still count the rows.
        if not self.to_read:
            self.to_read = offered[:1]
        return self.to_read

    def by_name(self, arrays: Arrays) -> dict[str, pa.Array]:
        """What the reader yielded and what the folders give, under the names that were wanted."""
        read = dict(zip(self.to_read, arrays, strict=True))
        columns = {}
        for name, path in (self.chosen | self.also_chosen).items():
            if path not in read:
                columns[name] = pa.repeat(self.folder_columns[path[0]], size=len(arrays[0]))
            elif name in self.chosen or _can_be_text(read[path]):
                columns[name] = read[path]
        return columns

    def _also_wanted(self, paths: list[ColumnPath]) -> dict[str, ColumnPath]:
        """Of two columns with one name, in any letter case, only the first is taken."""
        accepts = self.reading.also_wanted
        if accepts is None:
            return {}
        taken = set(map(key, self.wanted))
        found = {}
        for path in paths:
            name = dotted(path)
            if key(name) not in taken and accepts(name):
                taken.add(key(name))
                found[name] = path
        return found

    def _visible(self, offered: list[ColumnPath]) -> list[ColumnPath]:
        """A column hides a nested value of the same name, and either hides a folder's."""
        visible = [path for path in offered if not is_nested(path)]
        nested = [path for path in offered if is_nested(path)]
        for paths in (nested, top_level(self.folder_columns)):
            taken = {key(dotted(path)) for path in visible}
            visible += [path for path in paths if key(dotted(path)) not in taken]
        return visible


def _can_be_text(array: pa.Array) -> bool:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary
    # Bytes may or may not be text. For any other type, the type alone decides.
    if "binary" not in str(array.type):
        array = array[:0]
    try:
        array.cast(pa.large_string())
    except pa.ArrowException:
        return False
    return True


def top_level(names: Iterable[Any]) -> list[ColumnPath]:
    """The paths of whole columns."""
    return [(name,) for name in names]


def is_nested(path: ColumnPath) -> bool:
    return len(path) > 1


def dotted(path: ColumnPath) -> str:
    """The name by which a user asks for a path, such as context.device."""
    return ".".join(map(str, path))
