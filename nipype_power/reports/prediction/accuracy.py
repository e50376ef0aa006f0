"""How the accuracy of predictions is named and worded: r for a score, the AUC for classes."""

from typing import NamedTuple

from nipype_power.methods.connectome.evaluations import Rows
from nipype_power.methods.connectome.prediction import PredictionResult
from nipype_power.methods.connectome.transfer import NewSampleResult
from nipype_power.methods.estimate import Estimate
from nipype_power.reports.inference import resampled_p
from nipype_power.reports.wording import decimal, p_value


class Accuracy(NamedTuple):
    """A measure of accuracy: its key in tables, its names in a text and on an axis, and chance."""

    key: str
    symbol: str
    label: str
    chance: float


R = Accuracy("r", "r", "r of predicted and observed", 0)
AUC = Accuracy("auc", "AUC", "AUC", 0.5)


def accuracy_in(rows: Rows) -> Accuracy:
    """Return the measure that a table is judged by."""
    return AUC if AUC.key in rows[0] else R


def accuracy_of(result: PredictionResult | NewSampleResult) -> tuple[Accuracy, Estimate[float]]:
    """Return the measure that a result is judged by, and its value with a confidence interval."""
    return (AUC, result.classification.auc) if result.classification else (R, result.r_estimate)


def accuracy_key_numbers(
    result: PredictionResult | NewSampleResult, p: float
) -> list[tuple[str, str]]:
    """Return r or the AUC, its p and, for classes, the balanced accuracy."""
    accuracy, estimate = accuracy_of(result)
    value, low, high = map(decimal, estimate)
    numbers = [
        (value, f"{accuracy.label}; 95% CI {low} to {high}"),
        (p_value(p), "its one-sided p"),
    ]
    if found := result.classification:
        rates = (
            f"sensitivity {found.sensitivity.value:.0%}, specificity {found.specificity.value:.0%}"
        )
        numbers.append((f"{found.balanced_accuracy.value:.0%}", f"balanced accuracy; {rates}"))
    return numbers


def describe_estimate(estimate: Estimate[float]) -> str:
    """Format a number with its interval.

    >>> describe_estimate(Estimate(0.3, -0.1, 0.6))
    '0.30 (95% CI −0.10 to 0.60)'
    """
    value, low, high = map(decimal, estimate)
    return f"{value} (95% CI {low} to {high})"


def can_reach_alpha(n_relabelings: int, alpha: float) -> bool:
    """Tell whether there are enough relabelings for a significant p."""
    return 1 / (n_relabelings + 1) <= alpha


def describe_p(p: float, n_relabelings: int, alpha: float, n_targets: int = 1) -> str:
    """Return the sentence on the test; ``p`` is corrected over ``n_targets``."""
    if not n_relabelings:
        return "No permutation test was run."
    found = f"One-sided {resampled_p(p, n_relabelings)}"
    if not can_reach_alpha(n_relabelings, alpha):
        return f"{found}; a test at {alpha:g} needs more --n-permutations."
    if n_targets > 1:
        return f"{found}, corrected over {n_targets} predictions (FWE)."
    return f"{found}; one model was tested, so p needs no correction."
