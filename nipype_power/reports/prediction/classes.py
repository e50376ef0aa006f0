"""What the reports of ``predict`` and ``apply`` say and show about classes."""

from collections.abc import Iterator

import numpy as np

from nipype_power.errors import name_some
from nipype_power.io.cohort.design import Design
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.diagnosis import DiagnosisResult
from nipype_power.methods.connectome.targets import Target, is_control
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.roc import Classification
from nipype_power.reports.content import Figure
from nipype_power.reports.inference import resampled_p
from nipype_power.reports.plotting import COLORS, GRAY, drawing, shorten
from nipype_power.reports.prediction.accuracy import (
    describe_estimate,
)
from nipype_power.reports.prediction.figures import against_chance
from nipype_power.reports.wording import decimal, listing

_NOTABLE = 0.05  # of the participants


def _percent(rate: Estimate[float]) -> str:
    return f"{rate.value:.0%} ({100 * rate.low:.0f} to {rate.high:.0%})"


def describe_rates(target: Target, found: Classification) -> str:
    """Say how many of the cases and of the others are recognized."""
    others = " or ".join(target.others)
    return (
        f"Balanced accuracy is {_percent(found.balanced_accuracy)}: sensitivity "
        f"{_percent(found.sensitivity)} in the {found.cases.sum():,} with {target.column} = "
        f"{target.case}, and specificity {_percent(found.specificity)} in the "
        f"{(~found.cases).sum():,} with {target.column} = {others}."
    )


def describe_classes(column: str, found: DiagnosisResult) -> str:
    """Say how well more than two classes are told apart."""
    n_classes, n_relabelings = len(found.classes), len(found.null)
    test = f", one-sided {resampled_p(found.p_value, n_relabelings)}" if n_relabelings else ""
    recalls = [
        f"{_percent(recall)} of {name}"
        for name, recall in zip(found.classes, found.recalls, strict=True)
    ]
    return (
        f"Over the {n_classes} classes of {column}, the mean AUC of each against the rest is "
        f"{describe_estimate(found.auc)}{test}. Giving everyone their likeliest class has a "
        f"balanced accuracy of {_percent(found.balanced_accuracy)}, where chance is "
        f"{1 / n_classes:.0%}. It recognizes {listing(recalls)}."
    )


def describe_weights(design: Design) -> str:
    """Return the methods' sentence on `balancing_weights`, if they differ within a class."""
    if not (names := design.names("confounds") + design.names("site")):
        return ""
    return (
        "In the AUC, sensitivity and specificity, participants were weighted by their probability "
        f"of the other class in a linear model of {listing(names)}, which balances the classes."
    )


def class_cautions(design: Design, target: Target, found: Classification) -> Iterator[str]:
    """Say who does not count, and which class was taken for the cases where that is a guess."""
    unexplained = found.weights == 0
    if (sites := design.labels("site")) is not None:
        mixed = set(sites[found.cases]) & set(sites[~found.cases])
        if single := sorted(set(sites) - mixed):
            unexplained &= ~np.isin(sites, single)
            yield (
                f"There is only one class in {design.names('site')[0]} {name_some(single)}. Class "
                "and site cannot be told apart there, so those participants hardly count."
            )
    if unexplained.mean() > _NOTABLE:
        yield (
            f"For {unexplained.sum():,} participants the confounds leave no doubt about the class, "
            "so they do not count. The result holds for the others."
        )
    if len(target.others) == 1 and not is_control(target.others[0]):
        yield (
            f"{target.column} = {target.case} was taken for the cases. Training with "
            f"--positive-class {target.others[0]} swaps sensitivity and specificity."
        )


def roc_figure(target: Target, found: Classification, null: Array, caption: str) -> Figure:
    """Draw the ROC curve, both classes' decision values, and the AUC among the ``null`` ones."""
    with drawing(1, 3 if len(null) else 2, height=3.4) as drawn:
        curve, values, *chance = drawn.axes[0]
        curve.plot(*found.curve(), label=f"AUC = {decimal(found.auc.value)}")
        point = 1 - found.specificity.value, found.sensitivity.value
        curve.plot(*point, "o", color=COLORS[1], label="At the threshold")
        curve.plot([0, 1], [0, 1], color=GRAY, linestyle="--", label="Chance")
        curve.set(xlabel="1 − specificity", ylabel="Sensitivity", title="ROC curve", aspect=1)
        curve.legend(loc="lower right")
        bins = np.histogram_bin_edges(found.margins, int(np.sqrt(len(found.cases))) + 1)
        bars = [
            values.hist(found.margins[own], bins, alpha=0.55, color=color)[2][0]
            for own, color in ((found.cases, COLORS[1]), (~found.cases, COLORS[0]))
        ]
        values.axvline(0, color="black", linewidth=1)
        values.margins(y=0.25)
        values.set(xlabel="Decision value minus threshold", ylabel="Participants", title="Classes")
        names = (str(target.case), ", ".join(target.others))
        values.legend(bars, [shorten(name, 16) for name in names], loc="upper right")
        if chance:
            against_chance(chance[0], null, found.auc.value, "AUC")
        return drawn.finish("prediction", caption)
