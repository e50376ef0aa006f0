"""Nipype interfaces. Each reads its files, calls one method and writes the results."""

from nipype_power.interfaces.pls import BehaviorPLS, MultiblockPLS, TaskPLS
from nipype_power.interfaces.regression import BrainBehaviorRegression, GroupContrast
from nipype_power.interfaces.similarity import MapSimilarity, PenetrationMap
from nipype_power.interfaces.stability import CompareSubsamples, DrawSubsamples, StabilitySummary

__all__ = [
    "BehaviorPLS",
    "BrainBehaviorRegression",
    "CompareSubsamples",
    "DrawSubsamples",
    "GroupContrast",
    "MapSimilarity",
    "MultiblockPLS",
    "PenetrationMap",
    "StabilitySummary",
    "TaskPLS",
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
