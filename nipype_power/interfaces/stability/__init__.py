"""The nodes of the stability analysis."""
