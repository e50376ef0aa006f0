"""Where the information is: reproducibility maps and the classifier's patterns."""

import numpy as np

from nipype_power.io.spaces import Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.reproducibility import NOMINAL_ALPHA, ReproducibilityResult
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.decoding.parts import Part
from nipype_power.reports.wording import count, decimal, sentences

_TITLE = "Where is the information?"


def reproducibility_part(space: Space, result: ReproducibilityResult, ratio: Array | None) -> Part:
    """Show the F map and, for two acquisitions, the ratio of their contrast-to-noise."""
    unit, peak = space.unit, int(result.f.argmax())
    caption = (
        f"How much more each {unit} differs between classes than between repeats. Those with a "
        f"nominal p < {NOMINAL_ALPHA:g} are marked; it is not corrected for the number of {unit}s "
        "or for autocorrelation. White noise gives an F of about 1."
    )
    figures = [
        map_figure(
            "reproducibility",
            caption,
            space,
            [Panel("Reproducibility", result.f, result.responsive)],
            label="F ({}, {} df)".format(*result.df),
            colormap="YlOrBr",
            limits=(1, max(2.0, float(np.quantile(result.f, 0.995)))),
        )
    ]
    compared = ""
    if ratio is not None and np.isfinite(ratio).any():
        compared = (
            "Where both respond, the first acquisition has a median of "
            f"{decimal(np.nanmedian(ratio))} times the second's contrast-to-noise ratio."
        )
        panel = Panel("First over second acquisition", np.log2(ratio))
        figures.append(map_figure("ratio", compared, space, [panel], label="log₂ of the CNR ratio"))
    answer = (
        f"{count(result.responsive.sum(), unit)} of {space.n_features:,} repeat their response at "
        f"a nominal p < {NOMINAL_ALPHA:g}. The best is at {space.locate(peak)['label']}: F = "
        f"{decimal(result.f[peak], 1)}, contrast-to-noise ratio {decimal(result.cnr[peak])}."
    )
    methods = "Reproducibility was mapped by a one-way ANOVA with the classes as groups."
    return Part(_TITLE, figures, sentences(answer, compared), methods)


def pattern_part(space: Space, pattern: Array, selected: Array) -> Part:
    """Show the root mean square of the classes' patterns."""
    selects = selected.min() < 1
    caption = sentences(
        "How strongly the activity follows the classifier's scores, as root mean square over "
        "classes, from a fit to all the data. Unlike the weights, it is low where a "
        f"{space.unit} only cancels noise.",
        f"The {space.unit}s that most folds selected are marked." if selects else "",
    )
    figure = map_figure(
        "pattern",
        caption,
        space,
        [Panel("Pattern", pattern, selected > 0.5 if selects else None)],
        label="signal per SD of score",
        colormap="YlOrBr",
        limits=(0, float(pattern.max()) or 1.0),
    )
    return Part(_TITLE, [figure], methods="Weights were turned into patterns (Haufe et al., 2014).")
