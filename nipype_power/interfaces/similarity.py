"""Comparisons of statistic maps."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.specs import (
    AnalysisOutputSpec,
    NodeInputSpec,
    with_inputs,
    with_options,
)
from nipype_power.io.comparison import Compared, read_compared
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.sizes import count_maps, data_gb, maps_gb
from nipype_power.methods.similarity import map_similarity, penetration
from nipype_power.options import SimilarityOptions
from nipype_power.options.inputs import SimilarityInputs

_BRAIN_IN_BOX = 0.3
# Measured with benchmarks/memory/maps.py.
_WORKING_COPIES = 2
_MAPS_IN_FIGURES = 20
_BYTES_PER_PAIR = 450


@with_inputs(SimilarityInputs, "in_files")
@with_options(SimilarityOptions)
class _MapsInputSpec(NodeInputSpec):
    def read_maps(self, *, shared_only: bool) -> Compared:
        return read_compared(self.in_files, self.given("mask_file"), shared_only=shared_only)


class _MapSimilarityOutputSpec(AnalysisOutputSpec):
    similarity_table = File(desc="a row for each pair of maps")
    spearman = traits.Float(desc="mean Spearman correlation of the unthresholded maps")
    pearson = traits.Float(desc="mean Pearson correlation of the unthresholded maps")
    jaccard = traits.Float(desc="mean Jaccard index; pairs of two empty maps have none")
    dice = traits.Float(desc="mean Dice index; pairs of two empty maps have none")


class _MapsAnalysis(Analysis):
    input_spec = _MapsInputSpec

    def working_gb(self) -> float:
        """Allow for the maps as read, their ranks and signs, and the figures."""
        files, mask_file = self.inputs.in_files, self.inputs.given("mask_file")
        read_gb = compared_gb = maps_gb(files, mask_file)
        if mask_file is None:
            # The whole grid is read, since a thresholded map does not show where others have data.
            read_gb = data_gb(files)
            compared_gb = max(compared_gb, _BRAIN_IN_BOX * read_gb)
        figures_gb = _MAPS_IN_FIGURES * compared_gb / count_maps(files)
        return read_gb + _WORKING_COPIES * compared_gb + figures_gb


class MapSimilarity(_MapsAnalysis):
    """Measure the correlation and the overlap of all pairs of maps.

    Examples
    --------
    >>> MapSimilarity(tail="positive").inputs.threshold
    3.0
    """

    output_spec = _MapSimilarityOutputSpec

    def working_gb(self) -> float:
        """Add the table of pairs."""
        n_pairs = math.comb(count_maps(self.inputs.in_files), 2)
        return super().working_gb() + _BYTES_PER_PAIR * n_pairs / 2**30

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.similarity import similarity_report

        options = self.inputs.options(SimilarityOptions)
        compared = self.inputs.read_maps(shared_only=True)
        maps, names = compared.maps, compared.names
        result = map_similarity(maps.values, **options.as_dict())
        first, second = pairs = np.triu_indices(len(names), 1)
        indices = {
            "spearman": result.spearman[pairs],
            "pearson": result.pearson[pairs],
            "jaccard": result.overlap.jaccard[pairs],
            "dice": result.overlap.dice[pairs],
        }
        means = {
            name: math.nan if np.isnan(values).all() else float(np.nanmean(values))
            for name, values in indices.items()
        }
        columns: dict[str, Any] = {
            "first": [names[index] for index in first],
            "second": [names[index] for index in second],
            **indices,
            "overlap": result.overlap.shared[pairs],
            "n_active_first": result.overlap.n_active[first],
            "n_active_second": result.overlap.n_active[second],
        }
        self._results.update(means, similarity_table=folder.write_table("similarity", columns))
        results = {
            "similarity": means,
            "maps": names,
            "thresholded": compared.thresholded,
            "n_features": maps.space.n_features,
            "mask": asdict(maps.mask_summary),
            "cautions": maps.cautions,
            "settings": options.as_dict(),
        }
        return Findings(results, lambda: similarity_report(compared, result, means, options))


class _PenetrationMapOutputSpec(AnalysisOutputSpec):
    penetration_map = File(desc="for each feature, the number of maps active there with one sign")


class PenetrationMap(_MapsAnalysis):
    """Count, for each voxel, the thresholded maps that agree on it.

    Examples
    --------
    >>> PenetrationMap(extent=0.05).inputs.tail
    'both'
    """

    output_spec = _PenetrationMapOutputSpec

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.similarity import penetration_report

        options = self.inputs.options(SimilarityOptions)
        maps = self.inputs.read_maps(shared_only=False).maps
        counts = penetration(maps.values, **options.as_dict())
        self._results["penetration_map"] = folder.write_map(maps.space, counts, "penetration")
        at_least = {number: (counts >= number).sum() for number in range(1, len(maps.values) + 1)}
        return Findings(
            {"penetration": {"n_features_in_at_least": at_least}, "settings": options.as_dict()},
            lambda: penetration_report(maps, counts, options),
        )
