"""One participant's accuracy maps on their way to the group, and the centers that all share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.orientations import apply_orientation

from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import RegionSpace, Space, VolumeSpace
from nipype_power.io.work_files import load_work, save_work
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.information import MAPS_FOR_A_GROUP, InformationTest
from nipype_power.options.regression import InferenceOptions

MapName = tuple[str, tuple[tuple[str, Any], ...]]
"""A map's statistic, and the other entities of its file's name."""


@dataclass(frozen=True)
class AccuracyMaps:
    """Maps over the centers or regions of ``space``. Their file is a work file.

    Attributes
    ----------
    space : Space
    chance : float
    accuracy : (1 + relabelings, centers) array
        Balanced, under the real labels and then the others.
    others : dict of name to (centers,) array
        Further maps to average.
    """

    space: Space
    chance: float
    accuracy: Array
    others: dict[MapName, Array] = field(default_factory=dict)

    def save_for_group(self, folder: Path) -> str:
        """Write the work file for the group's node, with as many relabelings as that uses."""
        for_group = replace(self, accuracy=self.accuracy[: 1 + MAPS_FOR_A_GROUP])
        return save_work(folder / "maps.pkl", for_group)


def write_named_maps(
    folder: OutputFolder, space: Space, maps: Mapping[MapName, Array], chance: float
) -> list[str]:
    """Write maps of accuracies, whose headers state ``chance``, or of their differences."""
    return [
        folder.write_map(
            space, values, stat, chance=None if stat == "difference" else chance, **dict(entities)
        )
        for (stat, entities), values in maps.items()
    ]


@dataclass(frozen=True)
class TestedMaps:
    """The mean of one or several participants' maps, with its test.

    Attributes
    ----------
    everyone : sequence of AccuracyMaps
    accuracy : (centers,) array
        The mean balanced accuracy.
    test : InformationTest or None
        None without relabelings.
    summary : dict
        What ``results.json`` gives of it.
    options : InferenceOptions
    alpha : float
    """

    everyone: Sequence[AccuracyMaps]
    accuracy: Array
    test: InformationTest | None
    summary: dict[str, Any]
    options: InferenceOptions
    alpha: float


def on_shared_centers(paths: Sequence[str]) -> list[AccuracyMaps]:
    """Return everyone's maps at the centers that all have; nothing if there are none."""
    everyone = list(map(load_work, paths))
    features = np.array([_features_at(everyone[0].space, own.space) for own in everyone])
    if not (shared := features.min(axis=0) >= 0).any():
        return []
    space = everyone[0].space.restrict(shared)
    for index, kept in enumerate(features[:, shared]):
        own = everyone[index]
        others = {name: values[kept] for name, values in own.others.items()}
        everyone[index] = AccuracyMaps(space, own.chance, own.accuracy.take(kept, axis=1), others)
    return everyone


def _features_at(first: Space, own: Space) -> Array:
    """Return which of its ``own`` features lies at each of the first space's, or -1."""
    if isinstance(first, RegionSpace) and isinstance(own, RegionSpace):
        number_of = {region.name: number for number, region in enumerate(own.regions)}
        return np.array([number_of.get(region.name, -1) for region in first.regions])
    numbers, none = own.expand(np.arange(own.n_features), -1), np.full(first.n_features, -1)
    if isinstance(first, VolumeSpace) and isinstance(own, VolumeSpace):
        change = first.grid.reorientation_from(own.grid)
        return none if change is None else apply_orientation(numbers, change)[first.mask]
    alike = type(own) is type(first) and own.mask.shape == first.mask.shape
    alike = alike and getattr(own, "axis", None) == getattr(first, "axis", None)
    return numbers[first.mask] if alike else none
