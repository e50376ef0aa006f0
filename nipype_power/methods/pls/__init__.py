"""Partial least squares: task, behavior and multiblock, on one engine.

Each variant decomposes a cross-block matrix ``design @ brain``. A *block* says how its rows of
both are made, permuted and bootstrapped; the engine does the rest.
"""

from nipype_power.methods.pls.results import (
    BehaviorPLSResult,
    MultiblockPLSResult,
    PLSResult,
    TaskPLSResult,
)
from nipype_power.methods.pls.variants import behavior_pls, multiblock_pls, task_pls

__all__ = [
    "BehaviorPLSResult",
    "MultiblockPLSResult",
    "PLSResult",
    "TaskPLSResult",
    "behavior_pls",
    "multiblock_pls",
    "task_pls",
]
