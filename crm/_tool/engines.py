"""Import the optional libraries that read tables, or say how to install them.

Other modules take these libraries from here, so that the advice is the same everywhere.
"""

from typing import Any, BinaryIO

_ADVICE = 'Install it with: pip install "bayesian-crm[tables]"'

try:
    import duckdb
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import parquet
except ImportError as error:
    raise ImportError(f"reading tables needs {error.name}. {_ADVICE}") from None

__all__ = ["duckdb", "load_workbook", "pa", "parquet", "pc"]


def load_workbook(file: BinaryIO) -> Any:
    """Open a workbook to stream its values. Its library is imported late, since few need it."""
    try:
        import openpyxl  # type: ignore[import-untyped]
    except ImportError as error:
        raise ImportError(f"reading a workbook needs {error.name}. {_ADVICE}") from None
    return openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
