"""Searchlights: one cross-validation around every voxel, sharing work between neighbors."""
