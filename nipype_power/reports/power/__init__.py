"""The report of a power analysis, and the paragraph for a grant."""
