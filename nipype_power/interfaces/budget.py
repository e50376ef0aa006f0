"""Participants against minutes of scanning."""

from dataclasses import asdict
from typing import Any

from nipype.interfaces.base import File

from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.reliability import RepeatedInputSpec
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_options
from nipype_power.interfaces.study_size import StudySize
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.repeats import Repeats
from nipype_power.io.spaces import Space
from nipype_power.methods.budget import BudgetResult, ScanDesign, scan_budget
from nipype_power.methods.budget.designs import Choices
from nipype_power.methods.connectome.costs import ridge_gb
from nipype_power.options import BudgetOptions

# Measured with benchmarks/memory/connectomes.py.
_COPIES = 2.3  # the repeats, their means, and the residuals or subsamples of these
_BYTES_PER_FEATURE = 300


@with_options(BudgetOptions)
class _BudgetInputSpec(RepeatedInputSpec):
    pass


class _BudgetOutputSpec(AnalysisOutputSpec):
    budget_table = File(desc="the cost and forecast of each sample size and scan time")
    growth_table = File(desc="the reliability at each scan time")
    sample_size = from_results(
        int, "budget.cheapest.n", "participants of the cheapest design; None if there is none"
    )
    minutes = from_results(float, "budget.cheapest.minutes", "its scan time for each participant")
    cost = from_results(float, "budget.cheapest.cost", "its cost")


class ScanBudget(Analysis):
    """Find the cheapest mix of participants and minutes for a target, and the best for a budget.

    Examples
    --------
    >>> plan = ScanBudget(condition="half", behavior="memory", pilot_minutes=8, budget=100_000)
    >>> plan.inputs.cost_per_participant, plan.inputs.cost_per_minute = 500, 10
    """

    input_spec = _BudgetInputSpec
    output_spec = _BudgetOutputSpec
    task = "Forecasting"

    def working_gb(self) -> float:
        """Count the maps and the copies that the forecasts make."""
        size = StudySize.of(self.inputs)
        peak_gb = size.peak_gb(_COPIES, _BYTES_PER_FEATURE, self.num_threads)
        if self.inputs.outcome == "prediction":
            peak_gb += ridge_gb(size.n_rows, size.n_features) * self.num_threads
        if self.inputs.outcome == "similarity":
            peak_gb += size.maps_gb / 2 * self.num_threads  # the subsamples of the means
        return peak_gb

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.budget.report import budget_report

        options = self.inputs.options(BudgetOptions)
        self.inputs.data().require_repeats()
        Choices.of(options)
        cohort = self.inputs.match()
        study, repeats, design = self.inputs.read_study(cohort), Repeats.of(cohort), cohort.design
        result = scan_budget(
            study.brain,
            design.participants,
            [row[0].condition for row in cohort.rows],
            behavior=design.matrix("behavior") if design.names("behavior") else None,
            groups=design.labels("group"),
            **design.model_arguments(),
            **options.as_dict(),
            **self.run_arguments(),
        )
        minutes, growth = result.choices.minutes, result.model.growth
        curve = {"minutes": minutes, **growth.reliability_at(minutes).named("reliability")}
        self._results.update(
            budget_table=folder.write_table("budget", result.table()),
            growth_table=folder.write_table("reliability", curve),
        )
        headline = _headline(result, study.space) | {"repeats": asdict(repeats)}
        return Findings(
            {"budget": headline, **study.summary(), "settings": options.as_dict()},
            lambda: budget_report(study, repeats, result),
        )


def _headline(result: BudgetResult, space: Space) -> dict[str, Any]:
    def described(design: ScanDesign | None) -> dict[str, Any] | None:
        return asdict(design) | design.forecast.named("forecast") if design else None

    growth, effect = result.model.growth, result.model.effect
    headline = {
        "outcome": result.options.outcome,
        "target": result.options.aim,
        "cheapest": described(result.cheapest),
        "best": described(result.best),
        **growth.reliability_at(growth.pilot_minutes).named("pilot_reliability"),
    }
    if effect:
        headline["effect"] = {
            "design": effect.design.name,
            "effect_size": effect.size,
            "likely_effect_size": effect.likely,
            "n_tests": effect.n_tests,
            "place": None if effect.feature is None else space.locate(effect.feature),
        }
    return headline
