"""The models, each fitted to many scores and training sets of one edge matrix."""

from nipype_power.methods.connectome.learners.base import Fit, Learner
from nipype_power.methods.connectome.learners.cmep import CMEPLearner
from nipype_power.methods.connectome.learners.cpm import CPMLearner
from nipype_power.methods.connectome.learners.ridge import CommonScaleRidgeLearner, RidgeLearner

LEARNERS: dict[str, type[Learner]] = {"cmep": CMEPLearner, "cpm": CPMLearner, "ridge": RidgeLearner}

__all__ = ["LEARNERS", "CommonScaleRidgeLearner", "Fit", "Learner", "RidgeLearner"]
