"""What every decoding report is made of and says about its data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import PercentFormatter

from nipype_power.io.decoding.samples import SampleLayout, Samples
from nipype_power.io.decoding.trials import USUAL_LAG
from nipype_power.io.spaces import Space
from nipype_power.methods.arrays import Array
from nipype_power.options.decoding import SampleOptions, ScoringOptions
from nipype_power.options.first_level import FirstLevelOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.plotting import GRAY, Axes
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import mask_blocks
from nipype_power.reports.wording import count, decimal, listing, sentences

_MOST_NAMED_CLASSES = 4


@dataclass(frozen=True)
class Part:
    """One step's part of a report. Parts with the same title make one section."""

    title: str
    blocks: Sequence[str | Figure | Table]
    answer: str = ""
    methods: str = ""
    caution: str = ""


def assemble(
    title: str,
    samples: Samples,
    options: SampleOptions,
    parts: Sequence[Part],
    key_numbers: Sequence[tuple[str, str]] = (),
) -> Report:
    """Put the parts between the description of the data and that of the software."""
    sections: dict[str, list[str | Figure | Table]] = {}
    for part in parts:
        sections.setdefault(part.title, []).extend(part.blocks)
    methods = sentences(_describe_data(samples, options), *(p.methods for p in parts), SOFTWARE)
    return Report(
        title=title,
        answer=[part.answer for part in parts if part.answer],
        key_numbers=key_numbers,
        cautions=[*(part.caution for part in parts if part.caution), *samples.layout.cautions],
        sections=[
            *(Section(name, blocks) for name, blocks in sections.items() if blocks),
            _data_section(samples),
        ],
        methods=methods,
        references=cited_in(methods),
    )


def as_percent(value: float) -> str:
    """Format an accuracy. Chance is often under 1%, so it keeps a decimal."""
    return f"{value:.1%}" if np.isfinite(value) else "n/a"


def with_interval(accuracy: Iterable[float]) -> str:
    """Format an accuracy with its interval.

    >>> with_interval([0.5, 0.412, 0.6])
    '50.0% (41.2% to 60.0%)'
    """
    value, low, high = accuracy
    return as_percent(value) + (
        f" ({as_percent(low)} to {as_percent(high)})" if np.isfinite(low) else ""
    )


def accuracy_axis(axes: Axes, chance: float, measure: str = "balanced accuracy") -> None:
    """Make the vertical axis one of accuracy from 0, with a line at chance. Call it last."""
    axes.axhline(chance, color=GRAY, linestyle="--", linewidth=1, label="chance")
    axes.yaxis.set_major_formatter(PercentFormatter(1, symbol=""))
    axes.set(ylabel=f"{measure} (%)", ylim=(0, min(1.03, 1.1 * axes.get_ylim()[1])))


def accuracy_figure(
    name: str,
    caption: str,
    space: Space,
    accuracy: Array,
    chance: float,
    marked: Array | None = None,
) -> Figure:
    """Draw an accuracy map, on a scale from chance to its peak."""
    limits = 100 * chance, 100 * max(float(np.nanmax(accuracy)), chance + 0.01)
    panel = Panel("Balanced accuracy", 100 * accuracy, marked)
    return map_figure(
        name, caption, space, [panel], label="accuracy (%)", colormap="YlOrBr", limits=limits
    )


def name_classes(layout: SampleLayout) -> str:
    """Say what is told apart."""
    classes = np.unique(layout.labels)
    if layout.origin == "time points":
        return count(len(classes), "time point")
    return (
        listing(classes.tolist())
        if len(classes) <= _MOST_NAMED_CLASSES
        else f"{len(classes):,} classes"
    )


def describe_folds(layout: SampleLayout) -> str:
    """Say what was left out at a time."""
    n_folds = len(layout.scheme.training)
    return {
        "run": f"one run at a time ({n_folds} folds)",
        "session": f"one whole scan session at a time ({n_folds} folds)",
        "participant": f"one participant at a time ({n_folds} folds)",
        "fold": f"each of {n_folds} class-balanced groups of "
        + ("participants" if layout.families is None else "whole families"),
        "site": f"one site at a time ({n_folds} folds)",
    }[layout.left_out_together]


def describe_classifier(options: ScoringOptions, n_components: int) -> str:
    """Name the classifier and its settings."""
    components = f"on the first {count(n_components, 'principal component')}"
    return {
        "pca-lda": f"linear discriminant analysis {components}",
        "lda": f"linear discriminant analysis with a shrinkage of {options.shrinkage:g}",
        "lw-lda": "linear discriminant analysis with estimated shrinkage (Ledoit & Wolf, 2004)",
        "gnb": "Gaussian naive Bayes",
        "pooled-gnb": "Gaussian naive Bayes with a pooled variance",
        "pca-gnb": f"Gaussian naive Bayes {components}",
        "nmc": "correlation with the class means",
        "nnc": "correlation with the nearest training volume",
        "svm": "a linear support vector machine (C = 1, one against one)",
        "logistic": "logistic regression with a ridge penalty (C = 1)",
    }[options.classifier]


def within_tolerance(tolerance: int) -> str:
    """Return " to within ..." or nothing."""
    return f" to within {count(tolerance, 'time point')}" if tolerance else ""


def _describe_cleaning(samples: Samples, options: SampleOptions) -> str:
    layout, nuisance = samples.layout, ""
    if n_signals := max((plan.confounds.shape[1] for plan in layout.plans), default=0):
        nuisance = f" and {count(n_signals, 'nuisance signal')} ({listing(options.nuisance)})"
    if layout.origin == "betas":
        return (
            f"The response to each {'class in each run' if options.betas == 'run' else 'trial'} "
            "was estimated in one model per run, with Glover's hemodynamic response, AR(1) noise, "
            f"drifts below {FirstLevelOptions.high_pass:g} Hz{nuisance}."
        )
    if options.clean and layout.origin != "images":
        return (
            f"From each run we regressed out a polynomial of degree {options.drift_degree}"
            f"{nuisance}, and then z-scored it."
        )
    if layout.confounds is not None:
        curved = layout.scheme.confounds and layout.scheme.confounds.curved
        return (
            f"We regressed {listing(layout.confound_names)} out of each {samples.space.unit}, as "
            "fitted on the training images of each fold"
            f"{', with ranks and squares where the classes depend on a curve' if curved else ''}."
        )
    return ""


def _describe_data(samples: Samples, options: SampleOptions) -> str:
    layout, fwhm = samples.layout, options.smoothing_fwhm
    lags = listing([f"{lag:g}" for lag in sorted(layout.lag_seconds)])
    classes = {
        "time points": "Each time point of the repeated stimulus was a class "
        "(Mandelkow et al., 2017).",
        "events": f"Events labelled the volumes with a lag of {options.hemodynamic_shift:g} s."
        if options.hemodynamic_shift is not None
        else f"Among lags of {lags} s between events and volumes, each fold kept {USUAL_LAG:g} s "
        "unless the class patterns of its training runs agreed clearly better at another; any "
        "relabeling chose anew.",
    }
    return sentences(
        f"We analyzed {count(samples.space.n_features, samples.space.unit)} in "
        f"{count(len(layout.labels), layout.row)} of "
        f"{count(len(layout.units), layout.unit)},",
        f"smoothed with a Gaussian of {fwhm:g} mm FWHM." if fwhm else "without smoothing.",
        _describe_cleaning(samples, options),
        classes.get(layout.origin, ""),
    )


def _data_section(samples: Samples) -> Section:
    layout = samples.layout
    blocks: list[str | Figure | Table] = [*layout.notes]
    if layout.origin != "images":
        rows = [
            [
                number,
                plan.run.name,
                plan.run.session or "n/a",
                n_volumes,
                plan.n_dummies,
                decimal(plan.displacement),
                listing(plan.file_names),
            ]
            for number, (plan, n_volumes) in enumerate(
                zip(layout.plans, np.bincount(layout.runs).tolist(), strict=True), 1
            )
        ]
        used = f"{layout.row.capitalize()}s used"
        header = ["", "Run", "Session", used, "Dummies", "Mean FD (mm)", "Read with"]
        blocks.append(Table("The runs, and the files paired with each.", header, rows, folded=True))
    if layout.left_out:
        reasons = list(layout.left_out.items())
        blocks.append(
            Table("Who was left out", ["Participant", "Reason"], reasons, len(reasons) > 12)
        )
    return Section("Data", blocks + mask_blocks(samples.space, samples.mask_summary))
