"""The report on participants against minutes, and its figures."""
