"""Pictures of maps: slices of a volume, views of the cortex, or a profile over the features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.cm import ScalarMappable

from nipype_power.io.spaces import (
    CiftiSpace,
    CorticalSpace,
    EdgeSpace,
    RegionSpace,
    Space,
    VolumeSpace,
)
from nipype_power.methods.arrays import Array
from nipype_power.reports.brain.cortex import BACKGROUND, NO_DATA, cortex_views
from nipype_power.reports.brain.panels import Panel, color_scales, paint_regions, painted_feature
from nipype_power.reports.brain.slices import CUTS_PER_ROW, Upright, as_gray
from nipype_power.reports.content import Figure
from nipype_power.reports.matrices import matrix_figure
from nipype_power.reports.plotting import GRAY, WIDTH, Axes, drawing, shorten
from nipype_power.reports.wording import count, sentences

_LEFT, _PLOT_WIDTH = 0.015, 0.87  # of the width; the color bar has the rest
_TITLE_INCHES, _LABEL_INCHES = 0.3, 0.22
_HIDDEN = (0.87, 0.88, 0.9)
_MOST_NAMED = 40


def map_figure(
    name: str,
    caption: str,
    space: Space,
    panels: Sequence[Panel],
    *,
    label: str | None,
    colormap: str = "RdBu_r",
    limits: tuple[float, float] | None = None,
    through: int | None = None,
) -> Figure:
    """Draw maps, one below the other.

    Parameters
    ----------
    name, caption : str
        Of the `Figure`.
    space : Space
    panels : sequence of Panel
        A volume's slices pass through the peak, and through all that is outlined.
    label : str or None
        Of the color bar, with the unit; None for no bar.
    colormap : str
    limits : (low, high), optional
        One scale for all panels, which then share their slices too. See `color_scales`.
    through : int, optional
        A feature for the slices to include, in place of the peak.
    """
    scales = color_scales(panels, colormap, limits)
    shares_scale = scales[0] is scales[-1]
    if not shares_scale:
        caption += " Each map has its own color scale."
    regions = [own.members for own in space.regions] if isinstance(space, RegionSpace) else []
    through = None if through is None else painted_feature(space, through)
    space, panels = paint_regions(space, panels)
    if isinstance(space, EdgeSpace):
        return matrix_figure(name, caption, space, panels, scales, label)
    strips, note = _strips(space, panels, regions, through, own_slices=limits is None)
    if not strips[0]:
        return _profile_figure(name, caption, space, panels, scales[0], label)
    heights = [_TITLE_INCHES + sum(strip.inches + _LABEL_INCHES for strip in own) for own in strips]
    top = total = sum(heights)
    with drawing(0, height=total, layout=False) as page:
        for panel, own, colors, height in zip(panels, strips, scales, heights, strict=True):
            page.figure.text(0.005, (top - 0.2) / total, panel.title, weight="bold")
            if label and (panel is panels[0] or not shares_scale):
                room = total if shares_scale else height
                bar = min(2.2, 0.72 * room)
                place = 0.91, (top - (room + bar) / 2) / total, 0.014, bar / total
                page.figure.colorbar(colors, cax=page.figure.add_axes(place), label=label)
            top -= _TITLE_INCHES
            for strip in own:
                place = _LEFT, (top - strip.inches) / total, strip.width, strip.inches / total
                strip.draw(page.figure.add_axes(place), panel, colors)
                top -= strip.inches + _LABEL_INCHES
        return page.finish(name, sentences(caption, note))


@dataclass(frozen=True)
class _Strip:
    """A row of views: the feature in each pixel, and either its ``light`` or its ``anatomy``."""

    features: Array
    titles: Sequence[str]
    light: Array | None = None
    anatomy: Array | None = None
    sides: str = ""
    width: float = _PLOT_WIDTH

    @property
    def inches(self) -> float:
        rows, columns = self.features.shape
        return min(2.4, WIDTH * self.width * rows / columns)

    def draw(self, axes: Axes, panel: Panel, colors: ScalarMappable) -> None:
        inside, at = self.features >= 0, self.features.clip(0)
        by_feature, hidden = colors.to_rgba(panel.values)[:, :3], np.isnan(panel.values)
        if self.anatomy is None:
            by_feature[hidden] = _HIDDEN
            picture = by_feature[at]
            picture[self.features == NO_DATA] = 0.55
            picture *= 1 if self.light is None else self.light[..., None]
            picture[self.features == BACKGROUND] = 1
        else:
            opacity = (np.where(hidden, 0, _opacity(panel, colors))[at] * inside)[..., None]
            picture = opacity * by_feature[at] + (1 - opacity) * as_gray(self.anatomy)[..., None]
        # Matplotlib would add the alpha channel anew for each format.
        pixels = np.full((*inside.shape, 4), 255, dtype=np.uint8)
        pixels[..., :3] = 255 * picture
        # Without interpolation, a vector file holds these very pixels.
        axes.imshow(pixels, origin="lower", interpolation="none")
        if self.sides:
            shown = inside if self.anatomy is None else inside & ~hidden[at]
            is_sparse = shown.sum() < inside.sum() / 10  # such as a few spheres
            _draw_border(axes, shown, color="#566173", linewidth=0.6 if is_sparse else 0.3)
        if panel.outlined is not None:
            _draw_border(axes, panel.outlined[at] & inside, color="black", linewidth=0.7)
        axes.set_axis_off()
        place = {"transform": axes.transAxes, "fontsize": 8.5, "va": "top", "ha": "center"}
        for index, title in enumerate(self.titles):
            axes.text((index + 0.5) / len(self.titles), 0, title, **place)
        for x, side in enumerate(self.sides):
            axes.text(x, 0.95, side, weight="bold", **place)


def _opacity(panel: Panel, colors: ScalarMappable) -> Array:
    """Let the anatomy show through, most where a signed map is near 0."""
    low, high = colors.get_clim()
    opacity = np.full(len(panel.values), 0.8)
    is_dense = not np.isnan(panel.values).any()  # a lone region must show, however weak
    if is_dense and (low == -high or (low == 0 and panel.outlined is not None)):
        opacity = np.minimum(0.85, 1.6 * panel.strength / high)
    return opacity if panel.outlined is None else np.where(panel.outlined, 1, opacity)


def _strips(
    space: Space,
    panels: Sequence[Panel],
    regions: Sequence[Array],
    through: int | None,
    *,
    own_slices: bool,
) -> tuple[list[list[_Strip]], str]:
    """Return each panel's rows, which are none if the space has no shape, and a caption's end."""
    cortex, volume, features = [], None, np.arange(space.n_features)
    if isinstance(space, VolumeSpace):
        volume = space
    elif isinstance(space, CorticalSpace) and space.has_meshes:
        if space.surfaces:
            seen, light, titles = cortex_views(space)
            cortex = [_Strip(seen, titles, light)]
        if isinstance(space, CiftiSpace) and space.is_voxel.any():
            (volume, features), regions = space.subcortex(), []
    if volume is None:
        return [cortex] * len(panels), ""
    upright = Upright(volume)
    own_slices = own_slices and any(panel.outlined is not None for panel in panels)
    strips, n_missed = [], 0
    for group in [[panel] for panel in panels] if own_slices else [list(panels)]:
        strength = group[0].strength
        if through is not None:
            strength[through] = strength.max() + 1
        marked = [own.outlined[features] for own in group if own.outlined is not None]
        targets = list(regions) or [blob for own in marked for blob in upright.blobs(own)]
        cuts, missed = upright.choose_cuts(strength[features], targets)
        strips += [cortex + _slice_rows(upright, cuts, features)] * len(group)
        n_missed += missed
    return strips, sentences(
        f"The anatomy is {upright.anatomy_name}." if upright.anatomy else "",
        f"The slices miss {count(n_missed, 'small area')}." if n_missed else "",
    )


def _slice_rows(upright: Upright, cuts: Sequence[int], features: Array) -> list[_Strip]:
    rows = []
    for start in range(0, len(cuts), CUTS_PER_ROW):
        seen, anatomy, titles = upright.mosaic(cuts[start : start + CUTS_PER_ROW])
        rows.append(
            _Strip(
                np.where(seen >= 0, features[seen.clip(0)], seen),
                titles,
                anatomy=anatomy if upright.anatomy else None,
                sides="PA" if upright.axis == 0 else "LR",
                width=_PLOT_WIDTH * len(titles) / min(len(cuts), CUTS_PER_ROW),
            )
        )
    return rows


def _profile_figure(
    name: str,
    caption: str,
    space: Space,
    panels: Sequence[Panel],
    colors: ScalarMappable,
    label: str | None,
) -> Figure:
    numbers, is_named = np.flatnonzero(space.mask), space.n_features <= _MOST_NAMED
    size = float(np.clip(150 / np.sqrt(len(numbers)), 1.5, 10))
    dots = {"linestyle": "", "marker": ".", "markersize": size, "markeredgewidth": 0}
    with drawing(len(panels), height=1.9 + is_named / len(panels), sharex=True) as page:
        for axes, panel in zip(page.axes[:, 0], panels, strict=True):
            marked = np.zeros(len(numbers), bool) if panel.outlined is None else panel.outlined
            axes.plot(numbers[~marked], panel.values[~marked], color=GRAY, **dots)
            for side, shade in ((panel.values >= 0, 0.9), (panel.values < 0, 0.1)):
                chosen = marked & side
                axes.plot(numbers[chosen], panel.values[chosen], color=colors.cmap(shade), **dots)
            axes.set(title=panel.title, ylabel=label)
        if is_named:
            names = [shorten(space.locate(i)["label"], 20) for i in range(space.n_features)]
            axes.set_xticks(numbers, names, rotation=45, ha="right", rotation_mode="anchor")
        else:
            axes.set_xlabel(f"{space.unit} number")
        return page.finish(name, caption)


def _draw_border(axes: Axes, region: Array, **style: object) -> None:
    """Draw the borders of a 2-D region's pixels as one line of straight runs, broken by NaN."""
    runs = []
    for flip, own in ((1, region), (-1, region.T)):
        steps = np.diff(np.diff(own, axis=0).astype(np.int8), axis=1, prepend=0, append=0)
        ends = np.argwhere(steps)[:, ::-1] + [-0.5, 0.5]
        runs.append(ends[:, ::flip].reshape(-1, 2, 2))
    points = np.pad(np.vstack(runs), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    axes.plot(*points.reshape(-1, 2).T, scalex=False, scaley=False, **style)
