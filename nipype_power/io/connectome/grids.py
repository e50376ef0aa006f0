"""One file's numbers with a parcel in each column: a time series or a connectivity matrix."""

from collections.abc import Sequence
from pathlib import Path

import nibabel as nib
import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.images.cifti import open_cifti
from nipype_power.io.names import refuse_repeats
from nipype_power.io.tables.matrices import NamedMatrix, read_numbers
from nipype_power.methods.arrays import Array
from nipype_power.methods.labels import label_key


def read_parcel_matrix(path: str | Path) -> NamedMatrix:
    """Read a parcellated CIFTI file, or any file that `read_numbers` does."""
    path = str(path)
    if path.lower().endswith((".nii", ".nii.gz")):
        return _read_cifti(path)
    return read_numbers(path)


def _read_cifti(path: str) -> NamedMatrix:
    cifti = open_cifti(path)
    if cifti is None or not isinstance(cifti.columns, nib.cifti2.ParcelsAxis):
        raise InputError(
            f"{path} is not parcellated. Give a ptseries or pconn file, or a table; "
            "XCP-D and the ParcelTimeSeries node make those."
        )
    return NamedMatrix(path, cifti.read(), tuple(cifti.columns.name.tolist()))


def parcel_order(found: Sequence[str], wanted: Sequence[str], path: str, other: str) -> Array:
    """Return where each ``wanted`` parcel is among those ``found`` in a file, which has no others.

    ``other`` is what messages call the origin of the wanted ones.
    """
    refuse_repeats(
        found, lambda first, _: f"{path} has two parcels named '{found[first]}'. Rename one."
    )
    position = _positions(found, wanted)
    lacking = [name for name in wanted if name not in position]
    if lacking or len(found) != len(wanted):
        extra = sorted(position.keys() - set(wanted))
        detail = f"lacks {name_some(lacking, 3)}" if lacking else f"adds {name_some(extra, 3)}"
        raise InputError(
            f"{path} has other parcels than {other} ({len(found)} against {len(wanted)}; it "
            f"{detail}). Use one atlas for everyone, with n/a for a parcel without data."
        )
    return np.array([position[name] for name in wanted])


def positions_of(wanted: Sequence[str], found: Sequence[str]) -> Array:
    """Return where each parcel of a model is among those of the data, which may have more."""
    position = _positions(found, wanted)
    if lacking := [name for name in wanted if name not in position]:
        raise InputError(
            f"The data lack {len(lacking)} of the model's {len(wanted)} parcels: "
            f"{name_some(lacking, 3)}. Use the atlas that it was trained on."
        )
    return np.array([position[name] for name in wanted])


def _positions(found: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """Return the position of each parcel that was found, by its name as ``wanted`` spells it."""
    position = {name: index for index, name in enumerate(found)}
    if position.keys() >= set(wanted) or len(set(map(label_key, found))) < len(found):
        return position
    spelling = {label_key(name): name for name in wanted}
    return {spelling.get(label_key(name), name): index for name, index in position.items()}
