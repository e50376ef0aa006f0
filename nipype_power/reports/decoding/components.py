"""Maps of the leading principal components: of all features, and within a searchlight."""

from collections.abc import Mapping

import numpy as np

from nipype_power.io.spaces import Space
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.decoding.diagnostics import N_COMPONENTS_SHOWN, Components
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import COLORS, GRAY, drawing, shorten
from nipype_power.reports.wording import decimal

_MOST_TICK_LABELS = 8


def component_maps(space: Space, components: Components) -> Figure:
    """Draw the leading components of all features, each on its own scale."""
    panels = [
        Panel(
            f"Component {number}: {variance:.1%} of the variance, F = {decimal(f, 1)}",
            divide(values, np.quantile(np.abs(values), 0.995)),
        )
        for number, (values, variance, f) in enumerate(
            zip(
                components.maps[:N_COMPONENTS_SHOWN],
                components.variance,
                components.f,
                strict=False,
            ),
            1,
        )
    ]
    caption = (
        "The leading principal components. A smooth map with a large F follows the classes; a "
        "grainy one with an F near 1 is likely motion or physiology. Signs are arbitrary."
    )
    return map_figure("componentmaps", caption, space, panels, label="loading", limits=(-1, 1))


def local_components(
    name: str, caption: str, box: Array, classes: Array, found: Mapping[str, Components]
) -> Figure:
    """Draw each component within one searchlight, for each acquisition in ``found``.

    ``box`` is the searchlight's 3-D mask, cut to its extent.
    """
    first = next(iter(found.values()))
    n_rows = min(N_COMPONENTS_SHOWN, *(len(own.f) for own in found.values()))
    thin = int(np.argmin(box.shape)) if min(box.shape) < 3 else 2
    levels = np.unique(np.linspace(0, box.shape[thin] - 1, 5)[1:-1].round().astype(int))
    widths = [1.2] * len(found) + [2, 1]
    with drawing(n_rows, len(widths), height=0.8, width_ratios=widths, sharex="col") as page:
        for row, (*maps, course, bars) in enumerate(page.axes):
            for series, (axes, (label, own)) in enumerate(zip(maps, found.items(), strict=True)):
                sign = 1 if own.maps[row] @ first.maps[row] >= 0 else -1
                volume = np.full(box.shape, np.nan)
                volume[box] = sign * divide(own.maps[row], np.abs(own.maps[row]).max())
                cuts = [volume.take(level, axis=thin).T for level in levels]
                picture = np.hstack(
                    [np.pad(c, ((0, 0), (0, 1)), constant_values=np.nan) for c in cuts]
                )
                axes.imshow(picture, cmap="RdBu_r", vmin=-1, vmax=1, origin="lower")
                axes.set(xticks=[], yticks=[], frame_on=False, title="" if row else label)
                course.plot(
                    sign * own.time_courses[row], color=COLORS[series], linewidth=1, label=label
                )
            maps[0].set_ylabel(f"PC {row + 1}")
            course.set_yticks([])
            measures = {
                "variance": first.variance[row],
                "relative F": divide(first.f[row], first.f[:n_rows].max()),
                "smoothness": first.low_frequency[row],
            }
            bars.barh(list(measures), list(measures.values()), color=[GRAY, COLORS[1], COLORS[0]])
            bars.tick_params(labelsize=7)
            bars.set_xlim(0, 1)
        page.axes[0, -2].set_title("Mean score of each class")
        if len(found) > 1:
            page.axes[0, -2].legend(fontsize=7, ncols=2)
        if len(classes) <= _MOST_TICK_LABELS:
            names = [shorten(str(each), 8) for each in classes]
            page.axes[-1, -2].set_xticks(range(len(names)), names, fontsize=7)
        return page.finish(name, caption)
