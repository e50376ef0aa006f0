"""How much of the brain a first study's findings cover, for the estimate of memory."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.first_study.folder import FirstFolder, is_folder
from nipype_power.io.maps import list_maps
from nipype_power.io.spaces import CorticalSpace, Space, VolumeSpace
from nipype_power.io.spaces.meshes import with_meshes
from nipype_power.io.tables import is_table, read_table
from nipype_power.methods.arrays import Array

_BRAIN_IN_VOLUME = 0.25  # of the voxels of a standard grid


class FoundProportions(NamedTuple):
    """The features that lie in findings, and the findings, as proportions of all features."""

    members: float
    findings: float


_UNKNOWN = FoundProportions(0.5, 0)


def extent_of(path: str, second_files: Sequence[str], surfaces: Sequence[str]) -> FoundProportions:
    """Measure a paper's findings, or those of a folder's widest effect.

    The second sample's files and ``surfaces`` tell whether a paper's vertices have neighbors.
    """
    with suppress(InputError):  # running the node will report it
        if is_folder(path):
            maps = FirstFolder.open(path).find("*_stat-finding_statmap.*")
            return max(map(_of_finding_map, maps), default=_UNKNOWN)
        if is_table(path) and read_table(path).header[0] != "feature":
            return FoundProportions(0, 0)  # a few spheres
        space, values, n_features = _read(path)
        members = min(1, np.count_nonzero(values) / n_features)
        has_neighbors = isinstance(space, VolumeSpace) or (
            isinstance(space, CorticalSpace)
            and with_meshes(space, second_files or [path], surfaces).has_meshes
        )
        return FoundProportions(members, 0 if has_neighbors else members)
    return _UNKNOWN


def _of_finding_map(path: Path) -> FoundProportions:
    _, numbers, n_features = _read(path)
    return FoundProportions(
        min(1, np.count_nonzero(numbers) / n_features), numbers.max() / n_features
    )


def _read(path: str | Path) -> tuple[Space, Array, float]:
    """Return a map's space, its values, and about how many of them lie in the brain."""
    source = list_maps([path])[0].source
    space = source.space()
    in_brain = _BRAIN_IN_VOLUME if isinstance(space, VolumeSpace) else 1
    return space, np.nan_to_num(source.read_first(space)), in_brain * space.n_features
