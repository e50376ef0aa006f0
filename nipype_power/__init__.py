"""Replicability, power and sample-size analysis for fMRI, as a Nipype plugin."""

__version__ = "0.1.0"
