"""Classifying volumes, over the whole mask or in a searchlight."""
