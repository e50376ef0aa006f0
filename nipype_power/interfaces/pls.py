"""Behavior partial least squares."""

from dataclasses import replace
from typing import Any

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_options
from nipype_power.interfaces.study import StudyInputSpec, indices_file
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.study import Study
from nipype_power.methods.pls import BehaviorPLSResult, behavior_pls
from nipype_power.options import BehaviorPLSOptions


@with_options(BehaviorPLSOptions)
class _BehaviorPLSInputSpec(StudyInputSpec):
    permutations_file = indices_file("permutations")
    bootstraps_file = indices_file("bootstrap draws")


class _BehaviorPLSOutputSpec(AnalysisOutputSpec):
    salience_maps = traits.List(File(), desc="brain saliences, one map an LV")
    bsr_maps = traits.List(File(), desc="bootstrap ratios, which are not z scores")
    p_fwe_maps = traits.List(File(), desc="permutation FWE p of the saliences")
    lv_table = File(desc="each LV's singular value, p and score-behavior correlations")
    measures_table = File(desc="each measure's salience and correlation with the brain scores")
    scores_table = File(desc="each participant's scores, in-sample and held out")
    analysis_mask = File(desc="the features that were analyzed")


class BehaviorPLS(Analysis):
    """Find the brain patterns that correlate most with one or several behavioral measures.

    Examples
    --------
    >>> pls = BehaviorPLS(behavior=["memory", "speed"], site="scanner")
    >>> pls.inputs.n_bootstraps
    1000
    """

    input_spec = _BehaviorPLSInputSpec
    output_spec = _BehaviorPLSOutputSpec
    task = "Resampling"

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.pls import pls_report

        options = self.inputs.options(BehaviorPLSOptions)
        orders = self.inputs.read_indices("permutations_file")
        draws = self.inputs.read_indices("bootstraps_file")
        options = replace(
            options,
            n_permutations=options.n_permutations if orders is None else len(orders),
            n_bootstraps=options.n_bootstraps if draws is None else len(draws),
        )
        study = self.inputs.read_study()
        result = behavior_pls(
            study.brain,
            study.design.matrix("behavior"),
            **study.design.model_arguments(),
            **{name: value for name, value in options.as_dict().items() if name != "alpha"},
            permutation_indices=orders,
            bootstrap_indices=draws,
            **self.run_arguments(),
        )

        maps = {
            "salience": result.brain_saliences,
            "bsr": result.bootstrap_ratios,
            "p_fwe": result.p_fwe,
        }
        for stat, columns in maps.items():
            self._results[f"{stat}_maps"] = [
                folder.write_map(
                    study.space, values, stat.replace("_", ""), fill=stat == "p_fwe", lv=lv
                )
                for lv, values in enumerate(columns.T, 1)
                if not np.isnan(values).all()
            ]
        lvs = _lv_rows(result, options.alpha)
        self._results.update(
            analysis_mask=folder.write_mask(study.space),
            lv_table=folder.write_rows("latent_variables", lvs),
            measures_table=folder.write_rows("measures", _measure_rows(study, result)),
            scores_table=folder.write_table("scores", _score_columns(study, result)),
        )
        return Findings(
            {"latent_variables": lvs, **study.summary(), "settings": options.as_dict()},
            pls_report(study, result, options),
        )


def _lv_rows(result: BehaviorPLSResult, alpha: float) -> list[dict[str, Any]]:
    return [
        {
            "lv": lv + 1,
            "singular_value": result.singular_values[lv],
            "covariance_explained": result.covariance_explained[lv],
            "p": result.p_values[lv],
            "held_out_r": result.held_out_r[lv],
            "in_sample_r": result.in_sample_r[lv],
            "n_significant_fwe": None if np.isnan(p_fwe).all() else (p_fwe <= alpha).sum(),
        }
        for lv, p_fwe in enumerate(result.p_fwe.T)
    ]


def _measure_rows(study: Study, result: BehaviorPLSResult) -> list[dict[str, Any]]:
    return [
        {
            "lv": lv + 1,
            "measure": name,
            "salience": result.design_saliences[measure, lv],
            "in_sample_r": result.correlations[measure, lv],
            "in_sample_r_low": result.correlation_intervals[0, measure, lv],
            "in_sample_r_high": result.correlation_intervals[1, measure, lv],
        }
        for lv in range(len(result.singular_values))
        for measure, name in enumerate(study.design.names("behavior"))
    ]


def _score_columns(study: Study, result: BehaviorPLSResult) -> dict[str, Any]:
    scores = {
        "brain": result.brain_scores,
        "behavior": result.behavior_scores,
        "composite": result.composite_scores,
        "held_out_brain": result.held_out_brain_scores,
        "held_out_behavior": result.held_out_behavior_scores,
    }
    return {"participant_id": study.participants} | {
        f"lv{lv + 1}_{name}": values[:, lv]
        for lv in range(len(result.singular_values))
        for name, values in scores.items()
    }
