"""A glass brain: all findings at once, seen from the side, from behind and from above."""

import json
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from nibabel import affines

from nipype_power.io.anatomy.names import in_mni
from nipype_power.io.anatomy.template import package_folder
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.reports.brain.panels import Panel, color_scales, paint_regions
from nipype_power.reports.brain.slices import Upright
from nipype_power.reports.content import Figure
from nipype_power.reports.plotting import GRAY, Axes, drawing

# nilearn's drawing along each axis, with the scale and the shift that put it into mm.
_DRAWINGS = (
    ("side", (0.38, 0.38), (-108, -70)),
    ("back", (0.39, 0.39), (-73, -73)),
    ("top", (0.36, 0.37), (-71, -107)),
)
_CURVES = {2: Path.LINETO, 3: Path.CURVE3, 4: Path.CURVE4}


def glass_blocks(
    name: str, space: Space, panels: Sequence[Panel], label: str, colormap: str = "RdBu_r"
) -> list[Figure]:
    """Return a glass brain of the panels that have something outlined, if they are volumes."""
    space, panels = paint_regions(space, panels)
    panels = [panel for panel in panels if panel.outlined is not None and panel.outlined.any()]
    if not panels or not isinstance(space, VolumeSpace):
        return []
    upright, is_mni = Upright(space), in_mni(space)
    inside, at = upright.features >= 0, upright.features.clip(0)
    corners = affines.apply_affine(upright.affine, [[-0.5] * 3, np.subtract(at.shape, 0.5)])
    if not is_mni:  # an oblique grid is drawn along its own axes
        corners = np.array([[0, 0, 0], at.shape * upright.voxel_mm])
    scales = color_scales(panels, colormap)
    grid = {"width_ratios": [1.25, 1, 1, 0.05], "left": 0.01, "right": 0.924, "hspace": 0.17}
    grid |= {"top": 1 - 0.11 / len(panels), "bottom": 0.03 / len(panels)}
    with drawing(len(panels), 4, height=2.7, layout=False, gridspec_kw=grid) as page:
        for row, panel, colors in zip(page.axes, panels, scales, strict=True):
            assert panel.outlined is not None
            volume = np.where(panel.outlined, panel.values, 0)[at] * inside
            for axis, axes in enumerate(row[:3]):
                strongest = np.abs(volume).argmax(axis=axis, keepdims=True)
                seen = np.take_along_axis(volume, strongest, axis).squeeze(axis).T
                picture = colors.to_rgba(seen, bytes=True)
                picture[seen == 0] = 255
                if not is_mni:
                    picture[(seen == 0) & inside.any(axis=axis).T, :3] = 232
                extent = np.delete(corners, axis, axis=1).T.ravel()
                axes.imshow(picture, origin="lower", extent=extent, interpolation="none")
                if is_mni:
                    _draw_outline(axes, axis)
                for x, side in enumerate("PA" if axis == 0 else "LR"):
                    axes.text(x, 0.88, side, weight="bold", ha="center", transform=axes.transAxes)
                axes.set_axis_off()
            place = row[3].get_position()
            page.figure.text(0.005, place.y1 + 0.02 / len(panels), panel.title, weight="bold")
            page.figure.colorbar(colors, cax=row[3], label=label)
        caption = (
            "All significant voxels, in a glass brain from the side, from behind and from above. "
            "Each line of sight shows its strongest value."
        )
        return [page.finish(name, caption)]


def _draw_outline(axes: Axes, axis: int) -> None:
    paths, colors, widths, bounds = _outline(axis)
    art = PathCollection(paths, facecolors="none", edgecolors=colors, linewidths=widths, alpha=0.6)
    axes.add_collection(art, autolim=False)
    axes.set(xlim=bounds[:, 0], ylim=bounds[:, 1])


@cache
def _outline(axis: int) -> tuple[list[Path], list[str], list[float], Array]:
    """Read nilearn's drawing; importing its plots would take longer than all figures together."""
    view, scale, shift = _DRAWINGS[axis]
    file = package_folder("nilearn") / f"plotting/glass_brain_files/brain_schematics_{view}.json"
    strokes = json.loads(file.read_bytes())["paths"]
    paths = []
    for stroke in strokes:
        parts = [item["pts"] for item in stroke["items"]]
        codes = [c for own in parts for c in [Path.MOVETO, *[_CURVES[len(own)]] * (len(own) - 1)]]
        paths.append(Path(np.concatenate(parts) * scale + shift, codes))
    points = np.vstack([path.vertices for path in paths])
    colors = ["black" if own["edgecolor"] == "#000000" else GRAY for own in strokes]
    widths = [0.45 * stroke["linewidth"] for stroke in strokes]
    return paths, colors, widths, np.array([points.min(axis=0) - 3, points.max(axis=0) + 3])
