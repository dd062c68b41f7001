"""Read Parquet and frames, whose columns have types, as Arrow arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crm._tool.engines import pa, parquet, pc
from crm._tool.names import key
from crm._tool.selection import Arrays, ColumnPath, Selection, dotted, is_nested, top_level

_PARQUET_BUFFER_BYTES = 2**20


def parquet_columns(file: Any, selection: Selection, rows: int) -> Iterator[Arrays]:
    footer = parquet.ParquetFile(file)
    paths = selection.choose(_paths(footer.schema_arrow))
    labels = [path for name, path in selection.chosen.items() if name in selection.reading.labels]
    as_dictionaries = [column.path for column in footer.schema if (column.path,) in labels]
    reader = parquet.ParquetFile(
        file,
        metadata=footer.metadata,
        read_dictionary=as_dictionaries,
        buffer_size=_PARQUET_BUFFER_BYTES,
        pre_buffer=False,
        # In nanoseconds, the default, a date such as 9999-12-31 would wrap round to 1816.
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=True,
    )
    names = [dotted(path) for path in paths]
    for batch in reader.iter_batches(batch_size=rows, columns=names, use_threads=False):
        yield [_values_at(path, column=_first_column(batch, path[0])) for path in paths]


def arrow_columns(table: pa.Table, selection: Selection) -> Iterator[Arrays]:
    paths = selection.choose(_paths(table.schema))
    for batch in table.to_batches():
        yield [_values_at(path, column=_first_column(batch, path[0])) for path in paths]


def polars_columns(frame: Any, selection: Selection, rows: int) -> Iterator[Arrays]:
    import polars

    if isinstance(frame, polars.LazyFrame) and not hasattr(frame, "collect_batches"):
        raise ValueError(
            f"{selection.source} is a LazyFrame, which Polars {polars.__version__} cannot give in "
            "batches. Upgrade Polars, or pass frame.collect()."
        )
    try:
        schema = frame.collect_schema()
        fields = polars.Struct(schema).fields
        # Arrow would show the addresses of Python objects, and not the objects.
        objects = top_level(name for name in schema if schema[name] == polars.Object)
        paths = selection.choose(_paths(fields, type_attribute="dtype"), compound=objects)
        # Polars would take a name such as * for a pattern, so the columns are chosen by position.
        positions = {schema.names().index(path[0]) for path in paths}
        frame = frame.select(polars.nth(sorted(positions)))
        if isinstance(frame, polars.LazyFrame):
            parts = frame.collect_batches(chunk_size=rows)
        else:
            parts = frame.iter_slices(n_rows=rows)
        for part in parts:
            yield [_values_at(path, column=part[path[0]].rechunk().to_arrow()) for path in paths]
    except polars.exceptions.PolarsError as error:
        raise ValueError(f"{selection.source} cannot be read: {error}") from None


def pandas_columns(frame: Any, selection: Selection, rows: int) -> Iterator[Arrays]:
    names = list(frame.columns)
    offered = top_level(names)
    nesting_columns = _nesting_columns(frame, selection)
    for name, column in nesting_columns.items():
        offered += [(name, *inner) for inner in _paths(_struct_fields(column.type))]
    paths = selection.choose(offered)
    for start in range(0, len(frame), rows):
        part = slice(start, start + rows)
        arrays = []
        for path in paths:
            name = path[0]
            if is_nested(path):
                arrays.append(_values_at(path, column=nesting_columns[name][part]))
            else:
                arrays.append(_from_pandas(frame.iloc[part, names.index(name)]))
        yield arrays


def plain(array: pa.Array) -> pa.Array:
    """Values mean the same however they were stored. Durations become seconds."""
    kind = array.type
    if isinstance(kind, pa.UuidType):
        cells = [None if cell is None else str(cell) for cell in array.to_pylist()]
        return pa.array(cells, type=pa.string())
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
        durations = array.to_numpy(zero_copy_only=False)
        return pa.array(durations / np.timedelta64(1, "s"))
    if pa.types.is_timestamp(kind):
        return array.cast(pa.timestamp("us", tz=kind.tz), safe=False)
    return array


def _nesting_columns(frame: Any, selection: Selection) -> dict[Any, pa.Array]:
    """The columns of a pandas frame into which a wanted name, such as context.device, points.

    Only its cells show what a column of dicts holds, so the whole of it must be converted.
    """
    wanted_keys = [key(name) for name in selection.wanted]
    columns = {}
    for position, name in enumerate(frame.columns):
        series = frame.iloc[:, position]
        prefix = f"{key(name)}."
        is_wanted = any(wanted_key.startswith(prefix) for wanted_key in wanted_keys)
        may_be_wanted = selection.reading.also_wanted is not None and _holds_dicts(series)
        if is_wanted or may_be_wanted:
            columns[name] = _from_pandas(series)
    return columns


def _holds_dicts(series: Any) -> bool:
    """The first filled cell decides."""
    if series.dtype.kind != "O":
        return False
    is_filled = series.notna().to_numpy()
    return bool(is_filled.any()) and isinstance(series.iloc[is_filled.argmax()], dict)


def _from_pandas(series: Any) -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        array = None
    if array is None or "extension<" in str(array.type):
        # Mixed types, intervals and the like are read as their text, as they would be from a file.
        texts = series.astype(object).map(str, na_action="ignore")
        array = pa.array(texts, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        return array.combine_chunks()
    return array


def _paths(fields: Any, type_attribute: str = "type") -> list[ColumnPath]:
    """The path of each field, and of everything that is nested in it.

    Arrow and Polars both give a struct ``fields``, and differ in the name for a field's type.
    """
    paths: list[ColumnPath] = []
    for field in fields:
        paths.append((field.name,))
        inner_fields = _struct_fields(getattr(field, type_attribute))
        for inner in _paths(inner_fields, type_attribute):
            paths.append((field.name, *inner))
    return paths


def _struct_fields(kind: Any) -> Any:
    """A type that is no struct has no fields."""
    return getattr(kind, "fields", [])


def _values_at(path: ColumnPath, column: pa.Array) -> pa.Array:
    """Follow a path from the column at which it starts."""
    for name in path[1:]:
        first, *_ = column.type.get_all_field_indices(name)
        column = pc.struct_field(column, first)
    return column


def _first_column(batch: pa.RecordBatch, name: str) -> pa.Array:
    """Arrow allows two columns with one name, and then finds neither by it."""
    return batch.column(batch.schema.names.index(name))
