"""BOLD runs: their timing, events, nuisance signals, design matrices and data."""
