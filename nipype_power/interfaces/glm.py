"""What the nodes for regression and for contrasts share."""

from collections.abc import Callable, Mapping
from typing import Any

from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.findings import region_table, write_results
from nipype_power.interfaces.jobs import Prepared, SplitAnalysis
from nipype_power.interfaces.study import neighbors_in
from nipype_power.interfaces.study_size import GB, StudySize
from nipype_power.io.anatomy.peaks import peak_columns, peak_rows
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import EdgeSpace, RegionSpace, Space
from nipype_power.io.study import Study
from nipype_power.methods.arrays import Array
from nipype_power.methods.glm_null import TFCE_MAP_BYTES
from nipype_power.methods.glm_result import Result, correct_jointly
from nipype_power.methods.jobs import Job
from nipype_power.methods.replication.forecast import NOISE_FEATURES
from nipype_power.options import RegressionOptions
from nipype_power.reports.content import Report

_COPIES = 2.1  # the maps and their residuals
_BYTES_PER_FEATURE = 150  # the maps of one effect, or the graph


class GLMAnalysis(SplitAnalysis[Prepared, dict[str, Result]]):
    """Tests some named effects at every feature, corrects them together and writes them."""

    task = "Relabeling"

    def working_gb(self) -> float:  # noqa: D102
        inputs = self.inputs
        n_effects = len(inputs.given("behavior") or getattr(inputs, "contrasts", ())) or 1
        per_feature = _BYTES_PER_FEATURE * (1 + n_effects)
        size = StudySize.of(inputs)
        for_forecasts = min(1, NOISE_FEATURES / max(size.n_features, 1))
        gb = size.peak_gb(_COPIES + for_forecasts, per_feature, self.num_threads)
        return gb + (TFCE_MAP_BYTES / GB if inputs.inference == "tfce" else 0)

    def preparing_gb(self) -> float:  # noqa: D102
        return StudySize.of(self.inputs).read_only_gb

    def fit(self, prepared: Any, job: Job) -> dict[str, Result]:  # noqa: D102
        study = prepared.study
        neighbors = neighbors_in(study.space, self.inputs.options(RegressionOptions))
        return self._test(prepared, study.brain, job=job, **neighbors)

    def _test(self, prepared: Prepared, values: Array, **settings: Any) -> dict[str, Result]:
        """Test each effect in (rows, features) values, by its name."""
        raise NotImplementedError

    def _write(
        self,
        folder: OutputFolder,
        space: Space,
        fits: Mapping[str, Result],
        options: RegressionOptions,
    ) -> tuple[dict[str, Result], dict[str, Any], dict[str, Any]]:
        """Correct the named effects as one family; write and return them, headlines and peaks."""
        results = _corrected(fits, options)
        outputs, headlines = write_results(folder, space, results)
        peaks = {
            name: peak_rows(space, fit.findings, fit.statistic, fit.p_corrected)
            for name, fit in results.items()
        }
        table = folder.write_table("peaks", peak_columns("contrast", peaks))
        self._results.update(outputs, peaks_table=table)
        return results, headlines, peaks

    def _with_regions(
        self,
        numbers: dict[str, Any],
        report: Callable[[], Report],
        folder: OutputFolder,
        prepared: Any,
        results: Mapping[str, Result],
    ) -> Findings:
        """Report on each region; or test the pairs of networks."""
        from nipype_power.reports.regions import with_network_pairs, with_regions

        space, options = prepared.study.space, self.inputs.options(RegressionOptions)
        if isinstance(space, RegionSpace):
            return Findings(numbers, lambda: with_regions(report(), space, results))
        if not (isinstance(space, EdgeSpace) and space.networks):
            return Findings(numbers, report)
        pairs, inference = space.network_pairs(), "fdr" if options.inference == "fdr" else "voxel"
        means = pairs.means(prepared.study.brain)
        tested = _corrected(self._test(prepared, means, inference=inference), options)
        rows = region_table(pairs, tested)
        self._results["network_pairs_table"] = folder.write_rows("network_pairs", rows)
        numbers = numbers | {"network_pairs": rows}
        return Findings(numbers, lambda: with_network_pairs(report(), pairs, tested))


def _corrected(fits: Mapping[str, Result], options: RegressionOptions) -> dict[str, Result]:
    if options.correct_across and len(fits) > 1:
        return dict(zip(fits, correct_jointly(list(fits.values())), strict=True))
    return dict(fits)


def own_sample(study: Study, reasons: Mapping[str, str]) -> dict[str, Any]:
    """Return an effect's n, and the reason for each participant whom it leaves out."""
    n_participants = sum(name not in reasons for name in study.participants)
    return {"n_participants": n_participants, "left_out": {**study.left_out, **reasons}}
