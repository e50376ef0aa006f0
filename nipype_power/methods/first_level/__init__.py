"""From a participant's BOLD runs to contrast maps."""

from nipype_power.methods.first_level.model import RunFit, design_variance, fit_run, run_weights

__all__ = ["RunFit", "design_variance", "fit_run", "run_weights"]
