"""A map to draw, and its color scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from nipype_power.io.spaces import RegionSpace, Space
from nipype_power.methods.arrays import Array

_ALIKE = 1.5  # maps whose peaks differ by a greater factor get their own scales


@dataclass(frozen=True)
class Panel:
    """One row of a figure: a value for each feature, NaN to hide it, and features to outline."""

    title: str
    values: Array
    outlined: Array | None = None

    @property
    def strength(self) -> Array:
        """The absolute values, and 0 where they are hidden."""
        return np.abs(np.nan_to_num(self.values.astype(float)))


def color_scales(
    panels: Sequence[Panel], colormap: str, limits: tuple[float, float] | None = None
) -> list[ScalarMappable]:
    """Return each panel's scale: without limits, around 0, and one for all if they peak alike."""
    tops = [float(panel.strength.max()) or 1.0 for panel in panels]
    is_signed = colormap == "RdBu_r"
    if limits or max(tops) <= _ALIKE * min(tops):
        limits = limits or (-max(tops) * is_signed, max(tops))
        return [ScalarMappable(Normalize(*limits), colormap)] * len(panels)
    return [ScalarMappable(Normalize(-top * is_signed, top), colormap) for top in tops]


def paint_regions(space: Space, panels: Sequence[Panel]) -> tuple[Space, Sequence[Panel]]:
    """Turn panels of regions into panels of their members. Other spaces are drawn as they are."""
    if not isinstance(space, RegionSpace):
        return space, panels
    painted = []
    for panel in panels:
        outlined = None if panel.outlined is None else space.paint(panel.outlined)
        painted.append(
            Panel(panel.title, space.paint(panel.values.astype(float), np.nan), outlined)
        )
    return space.source, painted


def painted_feature(space: Space, feature: int) -> int:
    """Return where a feature lies after `paint_regions`: for a region, at its middle member."""
    if not isinstance(space, RegionSpace):
        return feature
    members = space.regions[feature].members
    return int(members[len(members) // 2])
