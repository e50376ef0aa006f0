"""The report of a task, behavior or multiblock PLS."""
