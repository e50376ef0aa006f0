"""From a participant's BOLD runs to contrast maps."""

from nipype_power.methods.first_level.contrasts import contrast_weights, split_name
from nipype_power.methods.first_level.model import RunFit, design_variance, fit_run, run_weights
from nipype_power.methods.first_level.smoothing import masked_smoother

__all__ = [
    "RunFit",
    "contrast_weights",
    "design_variance",
    "fit_run",
    "masked_smoother",
    "run_weights",
    "split_name",
]
