"""Who trained a model. That is recorded beside ``model.json``, which is made to be shared."""

import csv
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from nipype_power.io.connectome.grids import positions_of
from nipype_power.io.connectome.model import SavedModel
from nipype_power.io.connectome.sample import Connectomes
from nipype_power.io.names import id_key
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.tables.columns import parse_numbers, read_column
from nipype_power.io.tables.reading import read_table, unguarded
from nipype_power.io.tables.writing import write_matrix
from nipype_power.methods.arrays import Array
from nipype_power.methods.connectome.edges import node_pairs, to_matrix
from nipype_power.methods.connectome.identification import (
    chance_of_equal,
    confirmed_namesakes,
    fingerprint_edges,
    identify,
    is_training_sample,
)

_FINGERPRINTS = "fingerprints.tsv"
_TRAINED = "trained the model"


@dataclass(frozen=True)
class TrainingOverlap:
    """The participants of a sample who trained the model.

    Attributes
    ----------
    reasons : dict
        How each of them was recognized.
    is_checked : bool
        Whether the training's scans were there to compare with. If not, others may be among them.
    n_namesakes : int
        How many of the rest have an ID of the training sample, and were taken for other people.
    """

    reasons: dict[str, str]
    is_checked: bool
    n_namesakes: int = 0


def write_fingerprints(folder: OutputFolder, sample: Connectomes) -> None:
    """Write the edges by which `find_overlap` recognizes these participants."""
    values = _fingerprints_of(sample, sample.parcels)
    header = ["participant_id", *(f"edge{number}" for number in range(1, values.shape[1] + 1))]
    write_matrix(folder.add(_FINGERPRINTS), header, values, sample.participants)


def training_tables(model_file: str | Path) -> dict[str, Path]:
    """Return the tables of ``edges`` and of ``scores`` that lie beside a model, if any do."""
    path = Path(model_file)
    measure = path.name.removesuffix("model.json") if path.name.startswith("measure-") else ""
    names = {
        # The first release wrote no fingerprints, but they can be taken from all the edges.
        "edges": [_FINGERPRINTS, "connectivity.tsv", "scan-1_connectivity.tsv"],
        "scores": [f"{measure}predictions.tsv"],
    }
    found = {kind: list(filter(Path.is_file, map(path.with_name, names[kind]))) for kind in names}
    return {kind: paths[0] for kind, paths in found.items() if paths}


def find_overlap(
    model: SavedModel, model_file: str, sample: Connectomes, predicted: Array, score: Array | None
) -> TrainingOverlap:
    """Recognize training participants by their connectivity, or by their ID and one more thing.

    Parameters
    ----------
    model, model_file
        The model, and where it was read from.
    sample : Connectomes
        In the model's parcels.
    predicted, score : (participants,) arrays
        The score is None if it is not known.
    """
    names, tables = sample.participants, training_tables(model_file)
    if score is not None and is_training_sample(predicted, score, model.training["n_participants"]):
        return TrainingOverlap(dict.fromkeys(names, f"{_TRAINED}: this is its whole sample"), True)
    ids, fingerprints = _read_fingerprints(tables.get("edges"), model)
    scored_ids, scores = _read_scores(tables.get("scores"), model)
    reasons: dict[str, str] = {}
    if ids:
        nearest, is_same = identify(_fingerprints_of(sample, model.parcels), fingerprints)
        for row in np.flatnonzero(is_same):
            reasons[names[row]] = f"{_TRAINED}: the same connectivity as {ids[nearest[row]]} there"
        rows, there = _namesakes(names, ids, but=reasons)
        for row in rows[confirmed_namesakes(nearest[rows] == there, 1 / len(ids))]:
            reasons[names[row]] = f"{_TRAINED}: the same ID, and IDs agree with the connectivity"
    if scored_ids and score is not None:
        rows, there = _namesakes(names, scored_ids, but=reasons)
        agrees = np.isclose(score[rows], scores[there], rtol=1e-7, atol=0)
        for row in rows[confirmed_namesakes(agrees, chance_of_equal(scores))]:
            reasons[names[row]] = f"{_TRAINED}: the same ID, and IDs agree with the scores"
    n_namesakes = len(_namesakes(names, ids or scored_ids, but=reasons)[0])
    in_order = {name: reasons[name] for name in names if name in reasons}
    return TrainingOverlap(in_order, bool(ids), n_namesakes)


def _fingerprints_of(sample: Connectomes, parcels: list[str]) -> Array:
    """Return everyone's fingerprint, whose edges are counted in this order of the parcels."""
    n_edges = sample.edges.shape[2]
    pairs = node_pairs(len(parcels))[:, fingerprint_edges(n_edges)]
    columns = to_matrix(np.arange(n_edges))[*positions_of(parcels, sample.parcels)[pairs]]
    return sample.edges[:, :, columns].mean(axis=0)


def _read_fingerprints(path: Path | None, model: SavedModel) -> tuple[list[str], Array]:
    """Return the training's IDs and fingerprints; none if the table is not this model's."""
    n_edges, ids, rows = len(model.linear.weights), [], []
    chosen = fingerprint_edges(n_edges)
    if path:
        # Row by row, since a table of all edges can be far larger than the new sample.
        with suppress(ValueError), path.open(encoding="utf-8", newline="") as stream:
            for name, *cells in islice(csv.reader(stream, delimiter="\t"), 1, None):
                ids.append(unguarded(name))
                rows.append(parse_numbers(cells[chosen] if len(cells) == n_edges else cells))
    n_chosen = len(range(n_edges)[chosen])
    if [len(row) for row in rows] != [n_chosen] * model.training["n_participants"]:
        return [], np.empty((0, n_chosen))
    return ids, np.nan_to_num(rows)


def _read_scores(path: Path | None, model: SavedModel) -> tuple[list[str], Array]:
    """Return the training's IDs and scores; none if the table is not this model's."""
    if path:
        table = read_table(path)
        if table.matching("unadjusted") and len(table.rows) == model.training["n_participants"]:
            return table.participant_ids(), read_column(table, "unadjusted").values
    return [], np.empty(0)


def _namesakes(names: list[str], ids: list[str], *, but: dict[str, str]) -> Array:
    """Return the (2, people) rows, here and in the training, of those whose ID is in both."""
    key = id_key(names, ids)
    row_there = {key(name): row for row, name in enumerate(ids)}
    pairs = [
        (row, row_there[key(name)])
        for row, name in enumerate(names)
        if key(name) in row_there and name not in but
    ]
    return np.array(pairs, dtype=int).reshape(-1, 2).T
