"""Tables that people edit, matrices that programs write, and our own TSV files."""

from nipype_power.io.tables.reading import TextTable, is_table, read_table

__all__ = ["TextTable", "is_table", "read_table"]
