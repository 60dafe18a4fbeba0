"""A row of a table, on its way into a data frame."""

from typing import Any

Row = dict[str, Any]  # by column; analysis/tables.py lists each table's columns
