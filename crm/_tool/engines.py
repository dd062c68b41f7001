"""Import the optional libraries that read tables, or say how to install them.

Other modules take these libraries from here, so that the advice is the same everywhere.
"""

try:
    import duckdb
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import parquet
except ImportError as error:
    raise ImportError(
        f'reading tables needs {error.name}. Install it with: pip install "bayesian-crm[tables]"'
    ) from None

__all__ = ["duckdb", "pa", "parquet", "pc"]
