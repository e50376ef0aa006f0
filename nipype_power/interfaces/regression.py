"""Voxelwise brain-behavior regression."""

import math
from dataclasses import replace
from typing import Any

from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_options
from nipype_power.interfaces.study import StudyInputSpec, indices_file
from nipype_power.io.names import entity_labels
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import Space
from nipype_power.methods.glm import GLMResult, correct_jointly
from nipype_power.methods.max_statistic import directed
from nipype_power.methods.regression import regress
from nipype_power.options import RegressionOptions


@with_options(RegressionOptions)
class _RegressionInputSpec(StudyInputSpec):
    permutations_file = indices_file("permutations")


class _RegressionOutputSpec(AnalysisOutputSpec):
    t_maps = traits.List(File(), desc="t of the slope, one map a measure")
    effect_maps = traits.List(File(), desc="slope, in image units for each unit of the measure")
    r_maps = traits.List(File(), desc="partial correlation")
    p_maps = traits.List(File(), desc="uncorrected p")
    p_fdr_maps = traits.List(File(), desc="FDR-adjusted p")
    p_fwe_maps = traits.List(File(), desc="permutation FWE p, over all features and measures")
    analysis_mask = File(desc="the features that were analyzed")


class BrainBehaviorRegression(Analysis):
    """Regress every voxel on each behavioral measure, with FDR and permutation FWE control.

    Examples
    --------
    >>> regression = BrainBehaviorRegression(behavior="memory", confounds=["age", "sex"])
    >>> regression.inputs.n_permutations
    1000
    """

    input_spec = _RegressionInputSpec
    output_spec = _RegressionOutputSpec
    task = "Permutations"

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.regression import regression_report

        options = self.inputs.options(RegressionOptions)
        indices = self.inputs.read_indices("permutations_file")
        study = self.inputs.read_study()
        names = study.design.names("behavior")
        results = correct_jointly(
            [
                regress(
                    study.brain,
                    scores,
                    **study.design.model_arguments(),
                    n_permutations=options.n_permutations,
                    tail=options.tail,
                    permutation_indices=indices,
                    **self.run_arguments(part=index, of=len(names)),
                )
                for index, scores in enumerate(study.design.matrix("behavior").T)
            ]
        )
        options = replace(options, n_permutations=len(results[0].null_max_r))

        self._results["analysis_mask"] = folder.write_mask(study.space)
        maps = {
            "t": "t",
            "effect": "effect",
            "r": "partial_r",
            "p": "p_uncorrected",
            "p_fdr": "p_fdr",
        }
        if options.n_permutations:
            maps["p_fwe"] = "p_fwe"
        for stat, attribute in maps.items():
            self._results[f"{stat}_maps"] = [
                folder.write_map(
                    study.space,
                    getattr(result, attribute),
                    stat.replace("_", ""),
                    fill=stat.startswith("p"),
                    contrast=label,
                )
                for label, result in zip(entity_labels(names), results, strict=True)
            ]
        headlines = {
            name: _headline(result, study.space, options.alpha)
            for name, result in zip(names, results, strict=True)
        }
        return Findings(
            {"regression": headlines, **study.summary(), "settings": options.as_dict()},
            regression_report(study, results, headlines, options),
        )


def _headline(result: GLMResult, space: Space, alpha: float) -> dict[str, Any]:
    peak = int(directed(result.t, result.tail).argmax())
    at_peak = ("t", "partial_r", "effect", "p_uncorrected", "p_fdr", "p_fwe")
    return {
        "df": result.df,
        "peak": space.locate(peak) | {name: float(getattr(result, name)[peak]) for name in at_peak},
        "n_significant": {
            "fwe": int((result.p_fwe <= alpha).sum()) if len(result.null_max_r) else math.nan,
            "fdr": int((result.p_fdr <= alpha).sum()),
            "uncorrected": int((result.p_uncorrected <= alpha).sum()),
        },
    }
