"""Power and sample size under family-wise error control.

Examples
--------
>>> import numpy as np
>>> from nipype_power.methods.random_fields import Smoothness
>>> result = power_from_effect(0.8, np.ones((40, 40, 40), dtype=bool), Smoothness(fwhm=2))
>>> 30 < result.sample_size.min() < 40
np.True_
"""

from nipype_power.methods.power.analysis import power_from_effect, power_from_pilot
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.power.pilot import Pilot, fit_pilot, typical_smoothness
from nipype_power.methods.power.result import PowerResult

__all__ = [
    "Pilot",
    "PowerResult",
    "StudyDesign",
    "fit_pilot",
    "power_from_effect",
    "power_from_pilot",
    "typical_smoothness",
]
