from .fmriprep import SimulatedFmriprep, simulate_fmriprep
from .movie import SimulatedMovie, simulate_movie
from .pilot import SimulatedPilot, simulate_pilot
from .study import SimulatedStudy, simulate_study
from .task import SimulatedTask, simulate_task
from .timeseries import SimulatedTimeSeries, simulate_timeseries

__all__ = [
    "SimulatedFmriprep",
    "SimulatedMovie",
    "SimulatedPilot",
    "SimulatedStudy",
    "SimulatedTask",
    "SimulatedTimeSeries",
    "simulate_fmriprep",
    "simulate_movie",
    "simulate_pilot",
    "simulate_study",
    "simulate_task",
    "simulate_timeseries",
]
