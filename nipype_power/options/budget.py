"""Options for trading participants against minutes of scanning."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nipype_power.errors import InputError
from nipype_power.options.base import POSITIVE, PROPORTION, Options, Range

Outcome = Literal["power", "similarity", "prediction"]

_TARGETS = {"power": 0.8, "similarity": 0.7}
_REQUIRED = {
    "pilot_minutes": "how long each participant of the pilot was scanned",
    "cost_per_participant": "what a participant costs before any scanning",
    "cost_per_minute": "what a minute of scanning costs",
}
_OF_POWER = ("effect_size", "design", "n_tests")


@dataclass(frozen=True, kw_only=True)
class BudgetOptions(Options):
    """Options of `ScanBudget`."""

    pilot_minutes: Annotated[
        float | None,
        "scan time per pilot participant in minutes, summed over the analyzed runs",
        POSITIVE,
    ] = None
    cost_per_participant: Annotated[
        float | None,
        "fixed cost per participant, apart from these scans: recruiting, tests, setup",
        Range(0),
    ] = None
    cost_per_minute: Annotated[float | None, "cost of a minute of scanning", Range(0)] = None
    budget: Annotated[
        float | None, "total amount to spend: find the best design within it", POSITIVE
    ] = None
    outcome: Annotated[
        Outcome,
        "what to forecast: the power of a test, the Spearman correlation of two studies' maps, or "
        "the r of ridge predictions",
    ] = "power"
    target: Annotated[
        float | None,
        "find the cheapest design whose outcome reaches this value; by default 0.8 for power, 0.7 "
        "for similarity",
        PROPORTION,
    ] = None
    minutes: Annotated[
        tuple[float, ...],
        "scan times per participant to consider; by default from a quarter to eight times the "
        "pilot's",
        POSITIVE,
    ] = ()
    max_n: Annotated[int, "largest sample size to consider", Range(10, 100_000)] = 10_000
    effect_size: Annotated[
        float | None,
        "for power, instead of the pilot's effect: the d or r expected with scans of the pilot's "
        "length",
    ] = None
    design: Annotated[
        Literal["one-sample", "two-sample", "correlation"] | None,
        "the design for a stated --effect-size; by default what --behavior or --group implies",
    ] = None
    n_tests: Annotated[
        int | None,
        "number of tests for the Bonferroni correction; by default one per feature",
        Range(1),
    ] = None
    alpha: Annotated[float, "family-wise error rate", Range(0, 0.5, exclusive=True)] = 0.05

    @property
    def aim(self) -> float | None:
        """The target, with the default filled in."""
        return self.target or _TARGETS.get(self.outcome)

    def require_complete(self) -> None:
        """Raise `InputError` unless the options describe one plan."""
        for name, meaning in _REQUIRED.items():
            if getattr(self, name) is None:
                raise InputError(f"Say {meaning}, with --{name.replace('_', '-')}.")
        if not (self.cost_per_participant or self.cost_per_minute):
            raise InputError("Both costs are 0, so every design is free. Give one that is not.")
        if not (self.aim or self.budget):
            raise InputError("Give the r to reach with --target, or a sum to spend with --budget.")
        unused = [name for name in _OF_POWER if getattr(self, name) is not None]
        if unused and self.outcome != "power":
            raise InputError(f"--{unused[0].replace('_', '-')} is for power. Leave it out.")
        if self.effect_size == 0:
            raise InputError("No design detects an --effect-size of 0. Give the smallest of use.")
