"""The node that finds the power and sample size of a study."""
