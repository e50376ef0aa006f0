"""The pictures through which brainsprite, nilearn's viewer, moves."""

import io
import math
from collections.abc import Mapping

import numpy as np
from nibabel import affines
from PIL import Image

from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.reports.brain.panels import Panel, color_scales, paint_regions, painted_feature
from nipype_power.reports.brain.slices import Upright, as_gray
from nipype_power.reports.content import Viewer
from nipype_power.reports.peaks import Rows, shown_peaks
from nipype_power.reports.wording import sentences

_STEPS = 96, 200  # along the longest side: usually, and at most where voxels are small
_N_COLORS = 255  # and one more is transparent


def viewer_blocks(
    space: Space, panel: Panel, peaks: Rows, label: str, colormap: str = "RdBu_r"
) -> list[Viewer]:
    """Return a viewer that can jump to each of a map's `peak_rows`, if the map is a volume."""
    places = {
        sentences(f"Finding {row['finding']}:", row["place"], row["name"]): row["feature"]
        for row in shown_peaks(peaks)
    } or {"The strongest effect": int(panel.strength.argmax())}
    places = {name: painted_feature(space, feature) for name, feature in places.items()}
    space, (panel,) = paint_regions(space, [panel])
    return (
        [_viewer(space, panel, places, label, colormap)] if isinstance(space, VolumeSpace) else []
    )


def _viewer(
    space: VolumeSpace, panel: Panel, places: Mapping[str, int], label: str, colormap: str
) -> Viewer:
    upright = Upright(space)
    usual, finest = upright.size_mm.max() / np.array(_STEPS)
    step_mm = np.clip(upright.voxel_mm.min(), finest, usual)
    steps = [upright.steps(axis, step_mm) for axis in range(3)]
    features, anatomy = upright.sample(steps)
    to_voxels = affines.from_matvec(np.diag(step_mm / upright.voxel_mm), [own[0] for own in steps])
    starts = affines.apply_affine(np.linalg.inv(to_voxels), upright.positions[[*places.values()]])

    (colors,) = color_scales([panel], colormap)
    low, high = colors.get_clim()
    palette = colors.to_rgba(np.linspace(low, high, _N_COLORS), bytes=True)[:, :3]
    shades = np.rint((panel.values - low) / (high - low) * (_N_COLORS - 1))

    def overlay(shown: Array) -> bytes:
        own = np.where(shown, shades, _N_COLORS).astype(np.uint8)
        volume = np.where(features >= 0, own[features.clip(0)], _N_COLORS)
        return _png(_sprite(volume), palette)

    known = np.isfinite(panel.values)
    passed = known & (False if panel.outlined is None else panel.outlined)
    return Viewer(
        caption=f"{panel.title}: click or drag to move through the map. Left is on the left.",
        anatomy=_png(_sprite((255 * as_gray(anatomy)).astype(np.uint8) | 3)),
        everything=overlay(known),
        passed=overlay(passed) if passed.any() else None,
        colors=_png(np.arange(_N_COLORS, dtype=np.uint8)[None], palette),
        settings={
            "shape": features.shape,
            "toVoxels": to_voxels[:3].tolist(),
            "toMm": upright.affine[:3].round(4).tolist(),
            "label": label,
            "limits": [float(low), float(high)],
            "decimals": max(0, 1 - math.floor(math.log10(high))),
        },
        places=list(zip(places, np.rint(starts).astype(int).tolist(), strict=True)),
    )


def _sprite(volume: Array) -> Array:
    """Tile the sagittal slices, with the top up."""
    n_slices, width, height = volume.shape
    side = math.ceil(math.sqrt(n_slices))
    tiles = np.full((side * side, height, width), 255, dtype=np.uint8)
    tiles[:n_slices] = volume.transpose(0, 2, 1)[:, ::-1]
    return tiles.reshape(side, side, height, width).swapaxes(1, 2).reshape(side * height, -1)


def _png(pixels: Array, palette: Array | None = None) -> bytes:
    image, file = Image.fromarray(pixels), io.BytesIO()
    if palette is None:
        image.save(file, "png")
    else:
        image.putpalette(palette.tobytes() + bytes(3))
        image.save(file, "png", transparency=_N_COLORS)
    return file.getvalue()
