"""The record of who was analyzed, by which a later study can tell that its people are new."""

import hashlib
from itertools import compress

import numpy as np

from nipype_power.io.outputs import OutputFolder
from nipype_power.io.study import Study, row_participants
from nipype_power.methods.arrays import Array

SAMPLE = "sample"
_N_PRINTS, _FEATURES_EACH = 4, 6


def write_sample(folder: OutputFolder, study: Study) -> None:
    """Write ``sample.tsv``: the participant and the `fingerprints` of each map."""
    prints = fingerprints(study.brain, np.arange(study.space.n_features))
    columns = {"participant_id": row_participants(study), "fingerprints": map(" ".join, prints)}
    folder.write_table(SAMPLE, {name: list(cells) for name, cells in columns.items()})


def fingerprints(maps: Array, columns: Array) -> list[list[str]]:
    """Return checksums of each map's values at a few features, which outlast a change of format.

    There are several, since another sample may lack some of these features.

    Parameters
    ----------
    maps : (maps, features) array
    columns : (first study's features,) array of int
        Where each of these is among ``maps``, or -1.
    """
    count = min(_N_PRINTS, len(columns) // _FEATURES_EACH) * _FEATURES_EACH
    spread = np.linspace(0, len(columns), count + 2)[1:-1].astype(int)
    groups = [own for own in columns[spread].reshape(-1, _FEATURES_EACH) if own.min() >= 0]
    values = maps[:, np.array(groups, dtype=int).reshape(-1, _FEATURES_EACH)]
    # Whole numbers identify nobody, since people share them.
    is_telling = np.count_nonzero(values % 1, axis=2).tolist()
    return [
        [hashlib.sha256(group.tobytes()).hexdigest()[:12] for group in compress(row, telling)]
        for row, telling in zip(values.astype("<f4"), is_telling, strict=True)
    ]
