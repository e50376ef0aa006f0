"""How large a study is, and the memory that any analysis of it takes."""

from dataclasses import dataclass
from typing import Self

from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.io.features import connectivity_files
from nipype_power.io.sizes import count_maps, table_gb, table_size
from nipype_power.io.tables import is_table
from nipype_power.methods.parallel import BLOCK_BYTES
from nipype_power.options import ReadingOptions

GB = 2**30
# Measured with benchmarks/validate_memory.py.
_COPIES_OF_TEXT = 3  # as bytes, as text and as lines
_BYTES_PER_PARSED_NUMBER = 20
_BYTES_PER_ROW = 2000  # its scan, its labels and its rows of the outputs
_COPIES_OF_MODEL = 8
_USUAL_SITES = 20
_BLOCKS_PER_THREAD = 4


@dataclass(frozen=True)
class StudySize:
    """A study's size, from headers and line counts.

    Attributes
    ----------
    n_rows, n_features : int
        Of the matrix of maps.
    n_regressors : int
        Confounds and sites.
    reading_gb : float
        The peak while tables are parsed.
    """

    n_rows: int
    n_features: int
    n_regressors: int = 0
    reading_gb: float = 0

    @classmethod
    def of(cls, inputs: StudyInputSpec) -> Self:
        """Measure the study that a node's inputs name."""
        images, people = inputs.image_files(), inputs.given("participants_file")
        n_rows, reading = (table_size(people).n_rows, table_gb(people) * GB) if people else (1, 0)
        if series := connectivity_files(inputs.data(), inputs.options(ReadingOptions)):
            n_rows, n_values = len(series), inputs.maps_gb() * GB / 4
        elif images and is_table(images[0]):
            table = table_size(images[0])
            n_values = table.n_cells * len(images)
            n_rows = len(images) if len(images) > 1 else max(table.n_rows, n_rows)
            parsing = _COPIES_OF_TEXT * table.n_bytes + _BYTES_PER_PARSED_NUMBER * n_values
            reading = max(reading, parsing)
        else:
            n_rows, n_values = count_maps(images) if images else 1, inputs.maps_gb() * GB / 4
        n_regressors = len(inputs.given("confounds", ())) + _USUAL_SITES * bool(
            inputs.given("site")
        )
        n_rows = max(n_rows, 1)
        return cls(n_rows, round(n_values / n_rows), n_regressors, reading / GB)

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
        return max(self.reading_gb, copies * self.maps_gb + blocks + others)
