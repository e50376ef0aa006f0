"""Connectivity from chosen frames, prediction from it, and the use of an exported model."""
