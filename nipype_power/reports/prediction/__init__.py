"""The reports of ``predict``, ``apply`` and `FrameConnectivity`."""

from nipype_power.reports.prediction.report import prediction_report

__all__ = ["prediction_report"]
