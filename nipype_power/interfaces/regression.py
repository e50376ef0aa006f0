"""Voxelwise brain-behavior regression."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.findings import GLMOutputSpec
from nipype_power.interfaces.glm import GLMAnalysis, own_sample
from nipype_power.interfaces.jobs import SplitInputSpec
from nipype_power.interfaces.specs import with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.io.fingerprints import write_sample
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.study import Study
from nipype_power.methods.arrays import Array
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.regression import regress
from nipype_power.options import RegressionOptions
from nipype_power.options.inputs import RegressionInputs
from nipype_power.reports.content import Report


@with_inputs(RegressionInputs, "participants_file", "behavior")
@with_options(RegressionOptions)
class _RegressionInputSpec(StudyInputSpec, SplitInputSpec):
    pass


class _Measures(NamedTuple):
    study: Study
    permutation_indices: Array | None


class BrainBehaviorRegression(GLMAnalysis[_Measures, GLMResult]):
    """Regress every voxel on each behavioral measure, with voxel, cluster, TFCE or FDR inference.

    Examples
    --------
    >>> regression = BrainBehaviorRegression(behavior="memory", confounds=["age", "sex"])
    >>> regression.inputs.n_permutations
    1000
    """

    input_spec = _RegressionInputSpec
    output_spec = GLMOutputSpec

    def prepare(self) -> _Measures:  # noqa: D102
        self.inputs.options(RegressionOptions)  # a mistake shows before the images are read
        indices = self.inputs.read_indices("permutations_file")
        return _Measures(self.inputs.read_study(), indices)

    def _test(self, prepared: _Measures, values: Array, **settings: Any) -> dict[str, GLMResult]:
        design = prepared.study.design
        names = design.names("behavior")
        return {
            names[index]: regress(
                values,
                scores,
                **design.model_arguments(),
                **self.inputs.options(RegressionOptions).as_dict() | settings,
                subset=~np.isnan(scores),
                permutation_indices=prepared.permutation_indices,
                **self.run_arguments(part=index, of=len(names)),
            )
            for index, scores in enumerate(design.matrix("behavior").T)
        }

    def _conclude(
        self, folder: OutputFolder, prepared: _Measures, fits: dict[str, GLMResult]
    ) -> Findings:
        study, n_permutations = prepared.study, len(next(iter(fits.values())).null_max_r)
        options = replace(self.inputs.options(RegressionOptions), n_permutations=n_permutations)
        results, headlines, peaks = self._write(folder, study.space, fits, options)
        write_sample(folder, study)
        for column in study.design.roles["behavior"]:
            lacking = np.array(study.participants)[column.missing].tolist()
            reasons = dict.fromkeys(lacking, f"no value for {column.name}")
            headlines[column.name] |= own_sample(study, reasons)

        def report() -> Report:
            from nipype_power.reports.effects import findings_section
            from nipype_power.reports.regression import regression_report
            from nipype_power.reports.selected import measure_plots

            plots = measure_plots(study, results)
            shown = findings_section(study, results, headlines, peaks, plots)
            return regression_report(study, results, headlines, shown, options)

        numbers = {"regression": headlines, **study.summary(), "settings": options.as_dict()}
        return self._with_regions(numbers, report, folder, prepared, results)
