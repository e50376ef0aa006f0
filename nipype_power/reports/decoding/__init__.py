"""The reports of classifications and searchlights, put together from `parts`."""
