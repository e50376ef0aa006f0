"""Partial least squares."""

from nipype_power.methods.pls.behavior import BehaviorPLSResult, behavior_pls

__all__ = ["BehaviorPLSResult", "behavior_pls"]
