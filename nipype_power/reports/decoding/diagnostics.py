"""Checks on a classification: the control stimulus, the components, motion and gaze."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from nipype_power.io.spaces import CorticalSpace, Space, VolumeSpace
from nipype_power.methods.decoding.diagnostics import LOW_FREQUENCY, Components, RunComparison
from nipype_power.reports.content import Figure, Table
from nipype_power.reports.decoding.components import component_maps
from nipype_power.reports.decoding.parts import Part, as_percent
from nipype_power.reports.plotting import GRAY, drawing, scatter
from nipype_power.reports.wording import decimal, p_value, sentences

_TITLE = "Diagnostics"


def control_part(accuracy: float, chance: float, p: float, alpha: float) -> Part:
    """Tell whether the classifier also 'recognizes' the time points of another stimulus."""
    found = (
        f"On runs of another stimulus the classifier scores {as_percent(accuracy)}, against a "
        f"chance level of {as_percent(chance)} (p = {p_value(p)})"
    )
    methods = "As a control, the classifiers predicted the time points of another stimulus."
    if p > alpha:
        return Part("Accuracy", [], f"{found}: no sign that it decodes drift.", methods)
    caution = f"{found}. It partly decodes drift, or something else that is locked to the scan."
    return Part("Accuracy", [], caution, methods, caution)


def components_part(space: Space, components: Components) -> Part:
    """Show each principal component's variance, reproducibility and spatial scale."""
    panels = {
        "Variance": (100 * components.variance, "% of the total"),
        "Reproducibility": (components.f, "F of the time course"),
        "Spatial scale": (100 * components.low_frequency, "low-frequency power (%)"),
    }
    panels = {title: panel for title, panel in panels.items() if np.isfinite(panel[0]).all()}
    numbers = np.arange(len(components.f)) + 1
    with drawing(1, len(panels), height=2.6) as page:
        for axes, (title, (values, label)) in zip(page.axes[0], panels.items(), strict=True):
            scatter(axes, numbers, values, title=title, xlabel="component", ylabel=label)
            axes.set_ylim(bottom=0)
        page.axes[0, 1].axhline(1, color=GRAY, linestyle="--", linewidth=1, label="white noise")
        page.axes[0, 1].legend()
        caption = sentences(
            "The principal components of all the analyzed data.",
            f"Low frequencies are those up to {LOW_FREQUENCY:g} cycles per voxel."
            if "Spatial scale" in panels
            else "",
        )
        figure = page.finish("components", caption)
    has_shape = isinstance(space, VolumeSpace | CorticalSpace)
    return Part(_TITLE, [figure, *([component_maps(space, components)] if has_shape else [])])


def runs_part(runs: RunComparison, unit: str) -> Part:
    """Show the accuracy between pairs of runs, and accuracy against head motion and gaze."""
    pairs, points = runs.pairs, runs.associations
    blocks: list[str | Figure | Table] = []
    if gaze := runs.gaze:
        blocks.append(
            f"Gaze correlates between runs at a median r of {decimal(gaze.median)}. In the "
            f"worst run, {as_percent(gaze.discarded.max())} of the samples were lost or extreme."
        )
    if "motion" not in points:
        blocks.append(
            f"Accuracy was not compared with head motion. That takes five {unit}s, and confounds "
            "files with named columns or a --motion-format."
        )
    if pairs is None and not points:
        return Part(_TITLE, blocks)
    labels = {
        "motion": ("Motion", "mean framewise displacement (mm)", f"accuracy of the {unit} (%)"),
        "gaze": ("Gaze", "correlation of gaze (r)", "accuracy of the pair (%)"),
    }
    with drawing(1, (pairs is not None) + len(points), height=2.9) as page:
        panels = iter(page.axes[0])
        if pairs is not None:
            axes, edges = next(panels), (0.5, len(pairs) + 0.5)
            picture = axes.imshow(100 * pairs, cmap="Blues", vmin=0, extent=(*edges, *edges[::-1]))
            page.figure.colorbar(picture, label="accuracy (%)", shrink=0.8)
            axes.set(title=f"Pairs of {unit}s", xlabel=f"test {unit}", ylabel=f"training {unit}")
            axes.set_aspect("equal" if points else "auto")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(integer=True))
        for axes, (name, found) in zip(panels, points.items(), strict=True):
            title, xlabel, ylabel = labels[name]
            title += f": r = {decimal(found.r)}, p = {p_value(found.p)}"
            scatter(
                axes, found.first, 100 * found.second, title=title, xlabel=xlabel, ylabel=ylabel
            )
        caption = sentences(
            f"A pair's accuracy is that of the nearest neighbor in one {unit} alone; a pale row "
            f"and column mark a poor {unit}."
            if pairs is not None
            else "",
            f"The p values come from permuting whole {unit}s." if points else "",
        )
        return Part(_TITLE, [*blocks, page.finish("runs", caption)])
