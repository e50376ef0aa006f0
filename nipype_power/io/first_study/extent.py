"""How much of the brain a first study's findings cover, for the estimate of memory."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.first_study.folder import FirstFolder, is_folder
from nipype_power.io.maps import list_maps
from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.tables import is_table, read_table

_BRAIN_IN_VOLUME = 0.25  # of the voxels of a standard grid
_IF_UNKNOWN = 0.5


def proportion_found(path: str) -> float:
    """Return about what proportion of the features lie in the findings of the widest effect."""
    with suppress(InputError):  # running the node will report it
        if not is_folder(path):
            are_coordinates = is_table(path) and read_table(path).header[0] != "feature"
            return 0.0 if are_coordinates else _proportion_nonzero(path)
        maps = FirstFolder.open(path).find("*_stat-finding_statmap.*")
        return max(map(_proportion_nonzero, maps), default=_IF_UNKNOWN)
    return _IF_UNKNOWN


def _proportion_nonzero(path: str | Path) -> float:
    source = list_maps([path])[0].source
    space = source.space()
    proportion = float(np.mean(np.nan_to_num(source.read_first(space)) != 0))
    return min(1, proportion / _BRAIN_IN_VOLUME) if isinstance(space, VolumeSpace) else proportion
