"""Task, behavior and multiblock partial least squares."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.jobs import SplitAnalysis, SplitInputSpec
from nipype_power.interfaces.pls_tables import effect_rows, lv_rows, score_columns
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.interfaces.study_size import GB, StudySize
from nipype_power.io.anatomy.peaks import peak_columns
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.pls_patterns import pls_peaks, thresholded
from nipype_power.io.study import Study, design_arguments, layout_of
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrasts import contrast_titles
from nipype_power.methods.jobs import Job
from nipype_power.methods.pls import (
    PLSResult,
    behavior_pls,
    multiblock_pls,
    task_pls,
)
from nipype_power.methods.pls.gram import Gram
from nipype_power.options import BehaviorPLSOptions, MultiblockPLSOptions, TaskPLSOptions
from nipype_power.options.inputs import PLSInputs
from nipype_power.options.pls import PLSOptions

_BYTES_PER_SALIENCE = 250  # with its errors, p values and folds
_BYTES_PER_DRAWN_ROW = 3000  # a block of counts or signs, and the scores


class _PLSOutputSpec(AnalysisOutputSpec):
    salience_maps = traits.List(File(), desc="brain saliences, one map an LV")
    bsr_maps = traits.List(File(), desc="bootstrap ratios, which are not z scores")
    p_fwe_maps = traits.List(File(), desc="permutation FWE p of the saliences")
    thresholded_maps = traits.List(
        File(), desc="bootstrap ratios, or without them saliences, where FWE p passes; else 0"
    )
    peaks_table = File(desc="the peaks and sub-peaks of those maps, with their anatomical names")
    lv_table = File(desc="each LV's singular value, p, correlations and split-half reliability")
    effects_table = File(
        desc="each cell's or measure's salience, and its mean score or correlation, with intervals"
    )
    scores_table = File(desc="the scores of each participant in each condition")
    analysis_mask = File(desc="the features that were analyzed")
    p_value = from_results(float, "latent_variables.0.p", "permutation p of the first LV")
    r = from_results(float, "latent_variables.0.held_out_r", "its held-out r, in behavior PLS")


class _Prepared(NamedTuple):
    study: Study
    options: PLSOptions
    permutation_indices: Array | None
    bootstrap_indices: Array | None


class _PLS(SplitAnalysis[_Prepared, PLSResult]):
    """What the variants of PLS do around their method."""

    task = "Resampling"
    _options: ClassVar[type[PLSOptions]]
    _method: ClassVar[Callable[..., PLSResult]]
    _n_blocks = 1

    def working_gb(self) -> float:
        inputs, size = self.inputs, StudySize.of(self.inputs)
        n_effects = size.n_cells * max(len(inputs.given("behavior", ())) + self._n_blocks - 1, 1)
        halves = self.num_threads * bool(inputs.n_splits) / 2
        copies = 1.05 + self._n_blocks * (1 + halves)
        gb = size.peak_gb(copies, _BYTES_PER_SALIENCE * n_effects, self.num_threads)
        n_vectors = (
            inputs.n_permutations * (n_effects + 1) / 2 + 2 * inputs.n_bootstraps
        ) * n_effects
        n_rows = size.n_rows * self._n_blocks
        gram = 12 * n_rows**2 * Gram.is_cheaper(n_rows, size.n_features, n_vectors)
        return gb + (gram + _BYTES_PER_DRAWN_ROW * n_rows) / GB

    def preparing_gb(self) -> float:
        return StudySize.of(self.inputs).read_only_gb

    def prepare(self) -> _Prepared:
        options = self.inputs.options(self._options)
        orders = self.inputs.read_indices("permutations_file")
        draws = self.inputs.read_indices("bootstraps_file")
        options = replace(
            options,
            n_permutations=options.n_permutations if orders is None else len(orders),
            n_bootstraps=options.n_bootstraps if draws is None else len(draws),
        )
        # Mistakes in the contrasts and the design show before the images are read.
        contrast_titles(self.inputs.given("contrasts", ()))
        cohort = self.inputs.match(infer_condition=isinstance(options, TaskPLSOptions))
        layout_of(cohort)
        return _Prepared(self.inputs.read_study(cohort), options, orders, draws)

    def fit(self, prepared: _Prepared, job: Job) -> PLSResult:
        study = prepared.study
        arguments = design_arguments(study) | prepared.options.as_dict() | self.run_arguments()
        if names := study.design.names("behavior"):
            arguments |= {"behavior": study.design.matrix("behavior"), "measure_names": names}
        return type(self)._method(
            study.brain,
            contrasts=self.inputs.given("contrasts") or None,
            permutation_indices=prepared.permutation_indices,
            bootstrap_indices=prepared.bootstrap_indices,
            job=job,
            **arguments,
        )

    def _conclude(self, folder: OutputFolder, prepared: _Prepared, result: PLSResult) -> Findings:
        from nipype_power.reports.pls.report import pls_report

        study, options, orders, _ = prepared
        contrasts = self.inputs.given("contrasts") or None
        maps = {
            "salience": result.brain_saliences,
            "bsr": result.bootstrap_ratios,
            "p_fwe": result.p_fwe,
            "thresholded": thresholded(result, options.alpha),
        }
        for stat, columns in maps.items():
            self._results[f"{stat}_maps"] = [
                folder.write_map(
                    study.space, values, stat.replace("_", ""), fill=stat == "p_fwe", lv=lv
                )
                for lv, values in enumerate(columns.T, 1)
                if not np.isnan(values).all()
            ]
        peaks = pls_peaks(study.space, result, options.alpha)
        lvs = list(lv_rows(result, contrast_titles(contrasts or ()), options))
        self._results.update(
            analysis_mask=folder.write_mask(study.space),
            lv_table=folder.write_rows("latent_variables", lvs),
            peaks_table=folder.write_table("peaks", peak_columns("lv", peaks)),
            effects_table=folder.write_rows("effects", effect_rows(result)),
            scores_table=folder.write_table("scores", score_columns(study, result)),
        )
        if orders is not None:
            options = replace(options, relabeling="permute")
        settings = options.as_dict() | {"contrasts": contrasts}
        return Findings(
            {"latent_variables": lvs, **study.summary(), "settings": settings},
            lambda: pls_report(
                study, result, contrasts or [], peaks, options, supplied=orders is not None
            ),
        )


@with_inputs(PLSInputs, "participants_file", "behavior")
@with_options(BehaviorPLSOptions)
class _BehaviorPLSInputSpec(StudyInputSpec, SplitInputSpec):
    pass


class BehaviorPLS(_PLS):
    """Find the brain patterns that correlate most with one or several behavioral measures.

    With a ``group`` or a ``condition``, each cell has its own correlations. With ``contrasts`` of
    these, the analysis is non-rotated.

    Examples
    --------
    >>> pls = BehaviorPLS(behavior=["memory", "speed"], site="scanner")
    >>> pls.inputs.n_bootstraps
    1000
    """

    input_spec = _BehaviorPLSInputSpec
    output_spec = _PLSOutputSpec
    _options, _method = BehaviorPLSOptions, behavior_pls


@with_inputs(PLSInputs)
@with_options(TaskPLSOptions)
class _TaskPLSInputSpec(StudyInputSpec, SplitInputSpec):
    pass


class TaskPLS(_PLS):
    """Find the brain patterns that differ most between conditions and groups.

    It is mean-centered, or with ``contrasts`` non-rotated.

    Examples
    --------
    >>> pls = TaskPLS(condition="contrast", group="age_group", centering="grand-mean")
    >>> planned = TaskPLS(condition="contrast", contrasts=["heat - warmth", "rejection - friend"])
    """

    input_spec = _TaskPLSInputSpec
    output_spec = _PLSOutputSpec
    _options, _method = TaskPLSOptions, task_pls

    def prepare(self) -> _Prepared:  # noqa: D102
        self.inputs.refuse_behavior("Use BehaviorPLS or MultiblockPLS.")
        return super().prepare()


@with_inputs(PLSInputs, "participants_file", "behavior")
@with_options(MultiblockPLSOptions)
class _MultiblockPLSInputSpec(StudyInputSpec, SplitInputSpec):
    pass


class MultiblockPLS(_PLS):
    """Find the brain patterns that both differ between conditions and correlate with behavior.

    Examples
    --------
    >>> pls = MultiblockPLS(condition="contrast", behavior="rating", behavior_conditions=["heat"])
    """

    input_spec = _MultiblockPLSInputSpec
    output_spec = _PLSOutputSpec
    _options, _method, _n_blocks = MultiblockPLSOptions, multiblock_pls, 2
