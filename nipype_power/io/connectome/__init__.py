"""Parcel time series, connectivity matrices, network tables and exported models."""
