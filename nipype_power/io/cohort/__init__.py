"""Scans matched to a table of participants, before any data are read."""

from nipype_power.io.cohort.matching import Cohort, match_cohort

__all__ = ["Cohort", "match_cohort"]
