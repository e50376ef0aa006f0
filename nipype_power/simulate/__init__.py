"""Studies with a known truth, for the demo, the tests and the benchmarks."""

from nipype_power.simulate.study import SimulatedStudy, simulate_study

__all__ = ["SimulatedStudy", "simulate_study"]
