"""Parquet and frames, whose columns have types."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crm._tool.batches import Route, Selection, dotted
from crm._tool.engines import pa, parquet, pc
from crm._tool.names import key


def plain(array: pa.Array) -> pa.Array:
    """Values mean the same however they were stored. Durations become seconds."""
    kind = array.type
    if isinstance(kind, pa.UuidType):
        return pa.array([cell and str(cell) for cell in array.to_pylist()], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return plain(array.storage)
    if pa.types.is_run_end_encoded(kind):
        return plain(pc.run_end_decode(array))
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return pa.DictionaryArray.from_arrays(array.indices, plain(array.dictionary))
    if pa.types.is_string_view(kind):
        return array.cast(pa.large_string())
    if pa.types.is_binary_view(kind):
        return array.cast(pa.large_binary())
    if pa.types.is_duration(kind):
        return pa.array(array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if pa.types.is_timestamp(kind):
        return array.cast(pa.timestamp("us", kind.tz), safe=False)
    return array


def parquet_columns(file: Any, selection: Selection, rows: int) -> Iterator[list[pa.Array]]:
    footer = parquet.ParquetFile(file)
    routes = selection.choose(_routes(footer.schema_arrow))
    labels = [route for name, route in selection.chosen.items() if name in selection.reading.labels]
    coded = [column.path for column in footer.schema if (column.path,) in labels]
    reader = parquet.ParquetFile(
        file, metadata=footer.metadata, read_dictionary=coded, buffer_size=2**20, pre_buffer=False
    )
    for batch in reader.iter_batches(rows, columns=list(map(dotted, routes)), use_threads=False):
        yield [_follow(batch[route[0]], route) for route in routes]


def arrow_columns(table: pa.Table, selection: Selection) -> Iterator[list[pa.Array]]:
    routes = selection.choose(_routes(table.schema))
    for batch in table.to_batches():
        yield [_follow(batch[route[0]], route) for route in routes]


def polars_columns(frame: Any, selection: Selection, rows: int) -> Iterator[list[pa.Array]]:
    import polars

    try:
        schema = frame.collect_schema()
        routes = selection.choose(_routes(polars.Struct(schema).fields, "dtype"))
        # Polars would take a name such as * for a pattern, so the columns are chosen by position.
        frame = frame.select(polars.nth(sorted({schema.names().index(r[0]) for r in routes})))
        lazy = isinstance(frame, polars.LazyFrame)
        for part in frame.collect_batches(chunk_size=rows) if lazy else frame.iter_slices(rows):
            yield [_follow(part[route[0]].rechunk().to_arrow(), route) for route in routes]
    except polars.exceptions.PolarsError as error:
        raise ValueError(f"{selection.source} cannot be read: {error}") from None


def pandas_columns(frame: Any, selection: Selection, rows: int) -> Iterator[list[pa.Array]]:
    # Only its cells show what a column of dicts holds, so one is opened only if a name points in.
    names, wanted = list(frame.columns), list(map(key, selection.wanted))
    opened = {
        name: _from_pandas(frame.iloc[:, i])
        for i, name in enumerate(names)
        if any(other.startswith(f"{key(name)}.") for other in wanted)
    }
    nested = [(c, *r) for c, a in opened.items() for r in _routes(getattr(a.type, "fields", []))]
    routes = selection.choose([(name,) for name in names] + nested)
    for start in range(0, len(frame), rows):
        yield [
            _follow(opened[route[0]][start : start + rows], route)
            if route[1:]
            else _from_pandas(frame.iloc[start : start + rows, names.index(route[0])])
            for route in routes
        ]


def _from_pandas(series: Any) -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        array = None
    if array is None or "extension<" in str(array.type):
        # Mixed types, intervals and the like are read as their text, as they would be from a file.
        array = pa.array(series.astype(object).map(str, na_action="ignore"), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _routes(fields: Any, kind: str = "type") -> list[Route]:
    """Arrow and Polars both give a struct ``fields``, and differ in the name for a field's type."""
    return [
        (field.name, *route)
        for field in fields
        for route in [(), *_routes(getattr(getattr(field, kind), "fields", []), kind)]
    ]


def _follow(column: pa.Array, route: Route) -> pa.Array:
    return pc.struct_field(column, pc.field(*route[1:])) if route[1:] else column
