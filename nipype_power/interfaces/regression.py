"""Voxelwise brain-behavior regression, and contrasts between conditions and groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.findings import GLMOutputSpec, region_table, write_results
from nipype_power.interfaces.jobs import Prepared, SplitAnalysis, SplitInputSpec
from nipype_power.interfaces.specs import with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec, neighbors_in
from nipype_power.interfaces.study_size import GB, StudySize
from nipype_power.io.anatomy.peaks import peak_columns, peak_rows
from nipype_power.io.cohort import Cohort
from nipype_power.io.cohort.conditions import reasons_for
from nipype_power.io.fingerprints import write_sample
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import EdgeSpace, RegionSpace, Space
from nipype_power.io.study import Study, design_arguments, layout_of
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrast_model import ContrastModel, used_conditions
from nipype_power.methods.contrasts import MEAN, contrast_titles
from nipype_power.methods.factors import all_effects
from nipype_power.methods.glm_null import TFCE_MAP_BYTES
from nipype_power.methods.glm_result import GLMResult, Result, correct_jointly
from nipype_power.methods.group_contrast import ContrastResult, group_contrast
from nipype_power.methods.jobs import Job
from nipype_power.methods.layout import Layout
from nipype_power.methods.regression import regress
from nipype_power.options import ContrastOptions, ReadingOptions, RegressionOptions
from nipype_power.options.inputs import ContrastInputs, RegressionInputs
from nipype_power.reports.content import Report

_COPIES = 2.1  # the maps and their residuals
_BYTES_PER_FEATURE = 150  # the maps of one effect, or the graph


class _GLM(SplitAnalysis[Prepared, dict[str, Result]]):
    """What regression and contrasts share."""

    task = "Relabeling"

    def working_gb(self) -> float:
        inputs = self.inputs
        n_effects = len(inputs.given("behavior", ())) or len(inputs.given("contrasts", ())) or 1
        per_feature = _BYTES_PER_FEATURE * (1 + n_effects)
        gb = StudySize.of(inputs).peak_gb(_COPIES, per_feature, self.num_threads)
        return gb + (TFCE_MAP_BYTES / GB if inputs.inference == "tfce" else 0)

    def preparing_gb(self) -> float:
        return StudySize.of(self.inputs).read_only_gb

    def fit(self, prepared: Any, job: Job) -> dict[str, Result]:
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


@with_inputs(RegressionInputs, "participants_file", "behavior")
@with_options(RegressionOptions)
class _RegressionInputSpec(StudyInputSpec, SplitInputSpec):
    pass


class _Measures(NamedTuple):
    study: Study
    permutation_indices: Array | None


class BrainBehaviorRegression(_GLM[_Measures, GLMResult]):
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
            headlines[column.name] |= _own_sample(study, reasons)

        def report() -> Report:
            from nipype_power.reports.effects import findings_section
            from nipype_power.reports.regression import regression_report
            from nipype_power.reports.selected import measure_plots

            plots = measure_plots(study, results)
            shown = findings_section(study, results, headlines, peaks, plots)
            return regression_report(study, results, headlines, shown, options)

        numbers = {"regression": headlines, **study.summary(), "settings": options.as_dict()}
        return self._with_regions(numbers, report, folder, prepared, results)


@with_inputs(ContrastInputs)
@with_options(ContrastOptions)
class _ContrastInputSpec(StudyInputSpec, SplitInputSpec):
    pass


class _ContrastOutputSpec(GLMOutputSpec):
    f_maps = traits.List(File(), desc="F, one map for each contrast of several parts")
    d_maps = traits.List(File(), desc="Cohen's d of each t contrast of means")


class _Contrasts(NamedTuple):
    """A study, and for each contrast its model and why it leaves out some participants."""

    study: Study
    contrasts: list[str]
    models: list[ContrastModel]
    lacking: list[dict[str, str]]


class GroupContrast(_GLM[_Contrasts, ContrastResult]):
    """Test t and F contrasts of conditions and groups at every voxel, with covariates.

    Without conditions, groups or contrasts, it is the one-sample test. With several factors and
    no contrasts, it tests every main effect and interaction.

    Examples
    --------
    >>> paired = GroupContrast(condition="contrast", contrasts="heat - warmth")
    >>> anova = GroupContrast(group="diagnosis", contrasts="a - b; b - c", confounds="age")
    >>> factorial = GroupContrast(condition=["modality", "level"])
    >>> slopes = GroupContrast(group="dx", confounds="age", contrasts="autism:age - control:age")
    """

    input_spec = _ContrastInputSpec
    output_spec = _ContrastOutputSpec

    def prepare(self) -> _Contrasts:  # noqa: D102
        options = self.inputs.options(ContrastOptions)
        self.inputs.refuse_behavior(
            "Name the measure under --confounds and in the contrast. 'post:score - pre:score' "
            "relates the brain's change to the score's change, or to the score itself if each "
            "person has one; 'patient:score - control:score' compares the groups' slopes. "
            "Otherwise drop the groups, conditions and contrasts."
        )
        cohort = self.inputs.match(infer_condition=True)
        contrasts = self.inputs.given("contrasts") or _default_contrasts(layout_of(cohort))
        contrast_titles(contrasts)  # a mistake shows before the images are read
        cohort, lacking = _for_contrasts(cohort, contrasts, self.inputs.options(ReadingOptions))
        layout, covariates = layout_of(cohort), cohort.design.regressor_names()
        models = [ContrastModel.of(layout, contrast, covariates) for contrast in contrasts]
        for model in models:
            model.linear_model.choose(options.relabeling)
        return _Contrasts(self.inputs.read_study(cohort), contrasts, models, lacking)

    def _test(
        self, prepared: _Contrasts, values: Array, **settings: Any
    ) -> dict[str, ContrastResult]:
        study, contrasts = prepared.study, prepared.contrasts
        return {
            title: group_contrast(
                values,
                contrasts[index],
                **design_arguments(study),
                confound_names=study.design.regressor_names(),
                **self.inputs.options(ContrastOptions).as_dict() | settings,
                **self.run_arguments(part=index, of=len(contrasts)),
            )
            for index, title in enumerate(contrast_titles(contrasts))
        }

    def _conclude(
        self, folder: OutputFolder, prepared: _Contrasts, fits: dict[str, ContrastResult]
    ) -> Findings:
        from nipype_power.reports.design import effect_in_words, slope_in_words

        study, contrasts, models, lacking = prepared
        options, titles = self.inputs.options(ContrastOptions), list(fits)
        covariates = study.design.regressor_names()
        results, headlines, peaks = self._write(folder, study.space, fits, options)
        write_sample(folder, study)
        for title, contrast, model, reasons in zip(titles, contrasts, models, lacking, strict=True):
            headlines[title] |= _own_sample(study, reasons) | {
                "tests": effect_in_words(contrast, model, covariates),
                "slope": slope_in_words(model, covariates),
                "tested_covariates": [covariates[index] for index in model.slopes],
            }
        settings = options.as_dict() | {"contrasts": contrasts}

        def report() -> Report:
            from nipype_power.reports.effects import findings_section
            from nipype_power.reports.regression import contrast_report
            from nipype_power.reports.selected import contrast_plot

            plots = {
                title: contrast_plot(model, results[title], covariates)
                for title, model in zip(titles, models, strict=True)
            }
            shown = findings_section(study, results, headlines, peaks, plots)
            return contrast_report(study, contrasts, results, headlines, shown, options)

        numbers = {"contrasts": headlines, **study.summary(), "settings": settings}
        return self._with_regions(numbers, report, folder, prepared, results)


def _default_contrasts(layout: Layout) -> list[str]:
    effects = all_effects(layout.factors)
    if len(effects) == 1:
        levels = max((factor.levels for factor in layout.factors), key=len)
        raise InputError(f"Say what to test, as in --contrast '{levels[0]} - {levels[1]}'.")
    return effects or [MEAN]


def _for_contrasts(
    cohort: Cohort, contrasts: Sequence[str], options: ReadingOptions
) -> tuple[Cohort, list[dict[str, str]]]:
    """Return the cohort of those whom some contrast uses, and whom each contrast leaves out."""
    if not cohort.gaps:
        return cohort, [{} for _ in contrasts]
    layout, covariates, lacking = layout_of(cohort), cohort.design.regressor_names(), []
    for contrast in contrasts:
        used = used_conditions(layout, contrast, covariates)
        gaps = {name: [g for g in own if g.condition in used] for name, own in cohort.gaps.items()}
        lacking.append(reasons_for(gaps, options))
    unused = {name: why for name, why in lacking[0].items() if all(name in own for own in lacking)}
    return cohort.without(unused), lacking


def _own_sample(study: Study, reasons: Mapping[str, str]) -> dict[str, Any]:
    """Return an effect's n, and the reason for each participant whom it leaves out."""
    n_participants = sum(name not in reasons for name in study.participants)
    return {"n_participants": n_participants, "left_out": {**study.left_out, **reasons}}
