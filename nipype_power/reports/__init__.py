"""Figures, the HTML page and the methods paragraph."""
