"""How large a study is, and the memory that any analysis of it takes."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nipype_power.errors import InputError
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.io.cohort.roster import read_participants
from nipype_power.io.features import connectivity_files
from nipype_power.io.names import participant_in
from nipype_power.io.sizes import SurfaceFiles, count_maps, parsing_gb, table_gb, table_size
from nipype_power.io.tables import is_table
from nipype_power.io.tables.columns import parse_numbers
from nipype_power.methods.parallel import BLOCK_BYTES
from nipype_power.options import ReadingOptions

GB = 2**30
# Measured with benchmarks/memory/maps.py.
_BYTES_PER_ROW = 2000  # its scan, its labels and its rows of the outputs
_COPIES_OF_MODEL = 8
_BLOCKS_PER_THREAD = 4
_MOST_REGIONS = 1000
_SAMPLE = 100  # cells that tell labels from numbers


@dataclass(frozen=True)
class StudySize:
    """A study's size, from its images' headers and its table.

    Attributes
    ----------
    n_rows, n_features : int
        Of the matrix of maps.
    n_regressors : int
        Columns of the model: confounds, sites and groups.
    reading_gb : float
        The peak while the files are read, where that is more than their maps.
    n_cells : int
        Groups times conditions.
    opened_gb : float
        What opened files hold beside the matrix, as those in GIFTI do.
    """

    n_rows: int
    n_features: int
    n_regressors: int = 0
    reading_gb: float = 0
    n_cells: int = 1
    opened_gb: float = 0

    @classmethod
    def of(cls, inputs: StudyInputSpec) -> Self:
        """Measure the study that a node's inputs name, as `read_study` gives it."""
        size = cls.of_maps(inputs)
        if not inputs.data().given().get("regions_file"):
            return size
        n_regions = min(size.n_features, _MOST_REGIONS)
        return replace(size, n_features=n_regions, reading_gb=size.read_only_gb)

    @classmethod
    def of_maps(cls, inputs: StudyInputSpec) -> Self:
        """Measure the study before any regions are averaged."""
        images, people = inputs.image_files(), inputs.given("participants_file")
        n_rows, reading = (table_size(people).n_rows, table_gb(people) * GB) if people else (1, 0)
        opened_gb = 0.0
        if series := connectivity_files(inputs.data(), inputs.options(ReadingOptions)):
            n_rows, n_values = len(series), inputs.maps_gb() * GB / 4
        elif images and is_table(images[0]):
            table = table_size(images[0])
            n_values = table.n_cells * len(images)
            n_rows = len(images) if len(images) > 1 else max(table.n_rows, n_rows)
            reading = max(reading, parsing_gb(images) * GB)
        else:
            n_rows, n_values = count_maps(images) if images else 1, inputs.maps_gb() * GB / 4
            files = SurfaceFiles.of(images, inputs.given("num_threads", 1))
            n_rows, opened_gb = n_rows // files.n_sides, files.opened_gb
            reading = max(reading, 4 * n_values + (opened_gb + files.reading_gb) * GB)
        n_rows, levels = max(n_rows, 1), _count_levels(inputs, images)
        n_regressors = sum(sum(levels[role]) for role in ("confounds", "site", "group"))
        n_participants = min(filter(None, levels["participant"]), default=n_rows)
        n_conditions = math.ceil(n_rows / n_participants)
        n_cells = math.prod(levels["group"]) * n_conditions
        n_features = round(n_values / n_rows)
        return cls(n_rows, n_features, n_regressors, reading / GB, n_cells, opened_gb)

    @property
    def maps_gb(self) -> float:
        """The matrix of maps, in single precision."""
        return 4 * self.n_rows * self.n_features / GB

    @property
    def read_only_gb(self) -> float:
        """The peak of a node that only reads the maps and hands them over."""
        return self.peak_gb(1.2)

    def peak_gb(self, copies: float, bytes_per_feature: float = 0, num_threads: int = 1) -> float:
        """Return the peak of an analysis that holds copies of the matrix, and maps of results."""
        per_row = _BYTES_PER_ROW + 8 * _COPIES_OF_MODEL * self.n_regressors
        blocks = min(_BLOCKS_PER_THREAD * BLOCK_BYTES / GB, self.maps_gb) * num_threads
        others = (per_row * self.n_rows + bytes_per_feature * self.n_features) / GB
        return max(self.reading_gb, copies * self.maps_gb + self.opened_gb + blocks + others)


def _count_levels(inputs: StudyInputSpec, images: list[str]) -> dict[str, list[int]]:
    """Return, by role, each named column's number of labels, or 1 if it holds numbers.

    Participants are counted in the files' names, and again in the table.
    """
    data, levels = inputs.data(), defaultdict(list)
    levels["participant"] = [len(set(map(participant_in, images)) - {None})]
    with suppress(InputError):  # running the node will report it
        if table := read_participants(data, inputs.options(ReadingOptions)):
            if ids := table.id_column():
                levels["participant"].append(len(set(table.cells(ids))))
            roles = data.roles()
            for role in ("confounds", "site", "group"):
                for name in roles.get(role, ()):
                    cells = table.cells(name)
                    is_declared = role != "confounds" or name in roles.get("categorical", ())
                    are_labels = is_declared or np.isnan(parse_numbers(cells[:_SAMPLE])).all()
                    levels[role].append(len(set(cells)) if are_labels else 1)
    return levels
