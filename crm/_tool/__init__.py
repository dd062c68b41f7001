"""The tool for tables, and the command ``crm``. Only reading a table loads DuckDB and PyArrow."""
