"""The inputs through which a node reads participants' maps."""

from contextlib import suppress
from typing import Any

from nipype_power.errors import InputError
from nipype_power.interfaces.specs import NodeInputSpec, with_options
from nipype_power.io.cohort import Cohort
from nipype_power.io.cohort.roster import image_files
from nipype_power.io.digests import leaves
from nipype_power.io.features import features_gb, files_beside, match_study, read_features
from nipype_power.io.spaces import Space
from nipype_power.io.spaces.meshes import meshes_on_disk
from nipype_power.io.study import Study
from nipype_power.io.tables import read_table
from nipype_power.io.tables.columns import read_matrix
from nipype_power.methods.arrays import Array
from nipype_power.options import ReadingOptions
from nipype_power.options.regression import InferenceOptions


@with_options(ReadingOptions)
class StudyInputSpec(NodeInputSpec):
    """A spec that is given some `MapInputs`, by `with_inputs`."""

    def image_files(self) -> list[str]:
        """Return the images, whether they are listed or in a column of the table."""
        return image_files(self.data(), self.options(ReadingOptions))

    def found_files(self) -> list[str]:  # noqa: D102
        # A MapNode hashes the lists of all its items at once.
        images, series, regions, atlases = (
            list(filter(None, leaves(getattr(self, name, None))))
            for name in ("in_files", "timeseries_files", "regions_file", "peak_atlas_file")
        )
        found = files_beside(series, regions + atlases)
        if not self.given("in_files") and isinstance(self.given("participants_file"), str):
            with suppress(InputError):  # running the node will report it
                images = self.image_files()
                found += images
        return found + meshes_on_disk(images)

    def match(self, *, infer_condition: bool = False) -> Cohort:
        """Match the scans to the table and check the model, without reading the scans."""
        options = self.options(ReadingOptions)
        cohort = match_study(self.data(), options, infer_condition=infer_condition)
        cohort.design.check()
        return cohort

    def read_study(self, cohort: Cohort | None = None) -> Study:
        """Read the scans of a cohort; by default, of the one that `match` gives."""
        options, num_threads = self.options(ReadingOptions), self.given("num_threads", 1)
        return read_features(cohort or self.match(), self.data(), options, num_threads)

    def maps_gb(self) -> float:
        """Return the size of the masked maps, from their headers."""
        return features_gb(self.data(), self.options(ReadingOptions))

    def read_indices(self, name: str) -> Array | None:
        """Read the resamples in a file input, if it is set."""
        path = self.given(name)
        return None if path is None else read_matrix(read_table(path, header=False))

    def refuse_behavior(self, remedy: str) -> None:
        """Raise `InputError` if a node that would ignore ``behavior`` was given some."""
        if self.given("behavior"):
            raise InputError(f"This analysis takes no behavior. {remedy}")


def neighbors_in(space: Space, options: InferenceOptions) -> dict[str, Any]:
    """Return the ``mask`` and ``graph`` that tests take, or say why the inference needs a mesh."""
    needs_graph = {"cluster": "Cluster inference", "tfce": "TFCE"}
    if options.inference in needs_graph:
        graph = space.require_graph(needs_graph[options.inference], options.neighbors)
        return {"mask": space.lattice, "graph": graph}
    return {"mask": space.lattice, "graph": space.graph(options.neighbors)}
