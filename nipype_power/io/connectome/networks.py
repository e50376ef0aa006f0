"""The table that assigns each parcel to a network."""

from collections.abc import Sequence

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.connectome.grids import parcel_order
from nipype_power.io.tables import read_table
from nipype_power.io.tables.columns import read_column
from nipype_power.methods.arrays import Array

UNASSIGNED = "unassigned"


def read_networks(path: str, parcels: Sequence[str]) -> Array:
    """Return each parcel's network, from a table with a column of each, such as XCP-D's atlases."""
    table = read_table(path)
    named = [name for name in table.header if "network" in name.casefold()]
    others = [table.cells(name) for name in table.header if name and name not in named]
    if not named or not others:
        raise InputError(
            f"{table.name} needs a column of parcels and one named network; it has "
            f"{name_some(table.header, 12)}."
        )
    listed = max(others, key=lambda cells: len(set(cells) & set(parcels)))
    order = parcel_order(listed, parcels, path, "the connectivity")
    labels = read_column(table, min(named, key=len), categorical=True).values[order]
    networks = np.where(labels == "", UNASSIGNED, labels)
    if len(set(networks)) < 2:
        raise InputError(f"{table.name} names only one network. Check its column '{named[0]}'.")
    return networks
