"""The options of each analysis: default, range and help, written once.

Function signatures, Nipype traits and command-line flags all derive from these dataclasses.
"""

from nipype_power.options.base import Options, RunOptions
from nipype_power.options.pls import BehaviorPLSOptions, MultiblockPLSOptions, TaskPLSOptions
from nipype_power.options.reading import ReadingOptions
from nipype_power.options.regression import ContrastOptions, RegressionOptions
from nipype_power.options.similarity import SimilarityOptions
from nipype_power.options.stability import StabilityOptions

__all__ = [
    "BehaviorPLSOptions",
    "ContrastOptions",
    "MultiblockPLSOptions",
    "Options",
    "ReadingOptions",
    "RegressionOptions",
    "RunOptions",
    "SimilarityOptions",
    "StabilityOptions",
    "TaskPLSOptions",
]


def __getattr__(name: str):  # type: ignore[no-untyped-def]  # noqa: ANN202
    import importlib
    import pkgutil

    if name[0].isupper() or name.startswith(("init_", "simulate_")):
        for found in pkgutil.iter_modules(__path__):
            module = importlib.import_module(f"{__name__}.{found.name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(name)
