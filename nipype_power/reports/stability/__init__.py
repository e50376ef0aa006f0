"""The report of the stability analysis."""

from nipype_power.reports.stability.report import stability_report

__all__ = ["stability_report"]
