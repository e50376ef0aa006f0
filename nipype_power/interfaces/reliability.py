"""Test-retest reliability of each voxel, vertex, edge or region."""

from dataclasses import asdict
from typing import Any

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.interfaces.study_size import GB, StudySize
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.repeats import Repeats, repeat_arguments
from nipype_power.io.scans import PARTS
from nipype_power.io.spaces import RegionSpace, Space, TableSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.reliability import ReliabilityResult, correlation_limit, reliability
from nipype_power.options import ReliabilityOptions
from nipype_power.options.inputs import RepeatedInputs
from nipype_power.options.reliability import FORMS

# Measured with benchmarks/memory/maps.py.
_BYTES_PER_MODEL_VALUE = 64  # its bases between and within participants
_BYTES_PER_FEATURE = 220  # the mean squares, the ICC with its interval, and the figures


@with_inputs(RepeatedInputs)
class RepeatedInputSpec(StudyInputSpec):
    """The inputs of a node whose conditions are repeats of one measurement."""

    def maps_gb(self) -> float:
        """Count each part of a time series as a map."""
        names = self.data().condition if self.given("timeseries_files") else ()
        return super().maps_gb() * max([PARTS.get(name.lower(), 1) for name in names], default=1)


@with_options(ReliabilityOptions)
class _ReliabilityInputSpec(RepeatedInputSpec):
    pass


class _ReliabilityOutputSpec(AnalysisOutputSpec):
    icc_maps = traits.List(File(), desc="the chosen form of the ICC, in a file a hemisphere")
    low_maps = traits.List(File(), desc="the lower bound of its 95% confidence interval")
    high_maps = traits.List(File(), desc="the upper bound")
    limit_maps = traits.List(File(), desc="the largest correlation with behavior that it allows")
    reliability_table = File(desc="a row for each form, with its mean and spread over features")
    icc = from_results(float, "reliability.mean", "the mean ICC over features")


class Reliability(Analysis):
    """Map the intraclass correlation between sessions, runs or halves of a run, with intervals.

    Examples
    --------
    >>> retest = Reliability(condition="ses", confounds="age")
    >>> retest.inputs.icc
    '3,1'
    """

    input_spec = _ReliabilityInputSpec
    output_spec = _ReliabilityOutputSpec
    task = "Comparing sessions"

    def working_gb(self) -> float:
        """Count the maps, the model and the results; the analysis itself works on small blocks."""
        size = StudySize.of(self.inputs)
        model_gb = _BYTES_PER_MODEL_VALUE * size.n_rows * size.n_regressors / GB
        return size.peak_gb(1.1, _BYTES_PER_FEATURE, self.num_threads) + model_gb

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.reliability import reliability_report

        options = self.inputs.options(ReliabilityOptions)
        self.inputs.data().require_repeats()
        self.inputs.refuse_behavior(
            "Its limit holds for any score; give the score's own reliability with "
            "--score-reliability."
        )
        cohort = self.inputs.match()
        repeats, arguments = Repeats.of(cohort), repeat_arguments(cohort)
        reliability(np.arange(len(cohort.rows)), **arguments)  # check the design before reading
        study = self.inputs.read_study(cohort)
        result = reliability(
            study.brain, **arguments, intervals=options.intervals, num_threads=self.num_threads
        )
        # A study analyzes the whole run, and not one of its halves.
        is_mean = repeats.within_run or options.icc.endswith("k")
        usable = result.icc_values("3,k" if is_mean else "3,1")
        limit = correlation_limit(usable, options.score_reliability)
        forms = self._write(folder, study.space, result, limit, options)
        headline = {
            "form": options.icc,
            **{key: value for key, value in forms[options.icc].items() if key != "form"},
            "median_correlation_limit": np.median(limit),
            "repeats": asdict(repeats),
            "forms": forms,
        }
        return Findings(
            {"reliability": headline, **study.summary(), "settings": options.as_dict()},
            lambda: reliability_report(study, repeats, result, limit, options),
        )

    def _write(
        self,
        folder: OutputFolder,
        space: Space,
        result: ReliabilityResult,
        limit: Array,
        options: ReliabilityOptions,
    ) -> dict[str, dict[str, Any]]:
        """Write the maps and tables, and return the summary of each form."""
        forms: dict[str, dict[str, Any]] = {}
        for form in FORMS:
            icc = result.icc_values(form)
            low, median, high = np.quantile(icc, [0.25, 0.5, 0.75]).tolist()
            spread = {"median": median, "lower_quartile": low, "upper_quartile": high}
            forms[form] = {"form": f"ICC({form})", **result.mean_icc(form).named("mean"), **spread}
            if form != options.icc:
                folder.write_map(space, icc, _label(form))
        chosen = result.icc(options.icc)
        self._results.update(
            icc_maps=[folder.write_map(space, chosen.value, "icc")],
            low_maps=[folder.write_map(space, chosen.low, "icclow")],
            high_maps=[folder.write_map(space, chosen.high, "icchigh")],
            limit_maps=[folder.write_map(space, limit, "rlimit")],
            reliability_table=folder.write_rows("reliability", forms.values()),
        )
        folder.write_mask(space)
        if type(space) in (RegionSpace, TableSpace):
            names = [space.locate(feature)["label"] for feature in range(space.n_features)]
            columns: dict[str, Any] = {space.unit: names}
            for form in FORMS:
                columns |= result.icc(form).named(_label(form))
            folder.write_table(f"{space.unit}s", columns | {"r_limit": limit})
        return forms


def _label(form: str) -> str:
    return f"icc{form.replace(',', '')}"
