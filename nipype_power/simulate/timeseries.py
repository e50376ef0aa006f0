"""A resting-state study, with parcel time series laid out as XCP-D writes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_power.io.outputs import write_json
from nipype_power.io.tables.writing import write_matrix, write_tsv
from nipype_power.methods.arrays import Array
from nipype_power.methods.resampling import generator

NETWORKS = ("Default", "Control", "Visual", "Motor")
_AUTOCORRELATION = 0.6
_CENSOR_ABOVE_MM = 0.35


@dataclass(frozen=True)
class SimulatedTimeSeries:
    """The files of a simulated resting-state study.

    Attributes
    ----------
    timeseries, motion_files, outliers_files : list of Path
        Each participant's frames × parcels, framewise displacement and censored frames.
    participants_file, networks_file : Path
        The participants table, and the table of each parcel's network.
    """

    timeseries: list[Path]
    motion_files: list[Path]
    outliers_files: list[Path]
    participants_file: Path
    networks_file: Path


def network_of(n_parcels: int) -> Array:
    """Return each parcel's position in `NETWORKS`."""
    return np.arange(n_parcels) * len(NETWORKS) // n_parcels


def draw_scans(
    coupling: Array, aging: Array, n_parcels: int, n_frames: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield a (frames, parcels) scan for each participant.

    Parcels follow their network's signal, each person in a way of their own. ``coupling`` is the
    Fisher z between the first two networks' signals, and ``aging`` that between the last two.
    """
    members = np.eye(len(NETWORKS))[network_of(n_parcels)]
    lags = np.subtract.outer(np.arange(n_frames), np.arange(n_frames))
    smooth = np.linalg.cholesky(_AUTOCORRELATION ** np.abs(lags))
    for first, second in zip(np.tanh(coupling), np.tanh(aging), strict=True):
        correlations = np.eye(len(NETWORKS))
        correlations[[1, 3], [0, 2]] = correlations[[0, 2], [1, 3]] = first, second
        loadings = (members + rng.normal(0, 0.2, members.shape)) @ np.linalg.cholesky(correlations)
        signals = rng.standard_normal((n_frames, len(NETWORKS))) @ loadings.T
        yield smooth @ (signals + rng.standard_normal((n_frames, n_parcels)))


def simulate_timeseries(
    folder: str | Path,
    *,
    n_participants: int = 80,
    n_parcels: int = 16,
    n_frames: int = 150,
    effect: float = 0.25,
    seed: int = 0,
) -> SimulatedTimeSeries:
    """Write time series with their motion and censoring, a participants and a network table.

    The coupling of the Default and Control networks relates to ``memory``. Nothing relates to
    ``speed`` but ``age``, which also couples the Visual and Motor networks. ``sex``, ``site`` and
    ``family`` have no effect.

    Parameters
    ----------
    folder : path
        Where to write the files; it is made if need be.
    n_participants, n_parcels, n_frames : int
        The sample size, the parcels of the atlas, and the frames of a scan.
    effect : float
        The change of that coupling, in Fisher's z, for one SD of the ability behind ``memory``.
    seed : int
        Seed of all random draws.
    """
    rng = generator(seed, "simulated time series")
    ability, error, speed, maturity = rng.standard_normal((4, n_participants))
    networks = [NETWORKS[number] for number in network_of(n_parcels)]
    parcels = [f"{network}_{number}" for number, network in enumerate(networks, 1)]
    ids = [f"sub-{number:03d}" for number in range(1, n_participants + 1)]
    root = Path(folder).absolute()

    def files(ending: str) -> list[Path]:
        return [root / name / "func" / f"{name}_task-rest_{ending}.tsv" for name in ids]

    study = SimulatedTimeSeries(
        files("atlas-Simulated_stat-mean_timeseries"),
        files("motion"),
        files("outliers"),
        root / "participants.tsv",
        root / "networks.tsv",
    )
    scans = draw_scans(0.3 + effect * ability, 0.3 * maturity, n_parcels, n_frames, rng)
    for index, scan in enumerate(scans):
        study.timeseries[index].parent.mkdir(parents=True, exist_ok=True)
        displacement = rng.lognormal(np.log(0.12), 0.5, n_frames).round(4)
        censored = displacement > _CENSOR_ABOVE_MM
        scan[censored] += rng.normal(0, 5, (censored.sum(), 1))  # a jolt moves all parcels at once
        write_matrix(study.timeseries[index], parcels, scan)
        write_tsv(study.motion_files[index], {"framewise_displacement": displacement})
        write_tsv(study.outliers_files[index], {"framewise_displacement": censored.astype(int)})
    columns = {
        "participant_id": ids,
        "memory": (50 + 8 * ability + 4 * error).round(2),
        "speed": (100 + 6 * speed - 12 * maturity).round(2),
        "age": (50 + 9 * maturity).round(2),
        "sex": rng.choice(["F", "M"], n_participants),
        "site": np.array(["north", "south"])[np.arange(n_participants) % 2],
        "family": [f"family{row // 4}{'ab'[row % 2]}" for row in range(n_participants)],
    }
    write_tsv(study.participants_file, columns)
    write_tsv(study.networks_file, {"parcel": parcels, "network": networks})
    description = {"Name": "Simulated rest", "BIDSVersion": "1.10.0", "DatasetType": "derivative"}
    write_json(root / "dataset_description.json", description)
    return study
