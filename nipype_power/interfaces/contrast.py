"""Contrasts between conditions and groups, at every voxel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nipype.interfaces.base import File, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.findings import GLMOutputSpec
from nipype_power.interfaces.glm import GLMAnalysis, own_sample
from nipype_power.interfaces.jobs import SplitInputSpec
from nipype_power.interfaces.specs import with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.io.cohort import Cohort
from nipype_power.io.cohort.conditions import reasons_for
from nipype_power.io.fingerprints import write_sample
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.study import Study, design_arguments, layout_of
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrast_model import ContrastModel, used_conditions
from nipype_power.methods.contrasts import MEAN, contrast_titles
from nipype_power.methods.factors import all_effects
from nipype_power.methods.group_contrast import ContrastResult, group_contrast
from nipype_power.methods.layout import Layout
from nipype_power.options import ContrastOptions, ReadingOptions
from nipype_power.options.inputs import ContrastInputs
from nipype_power.reports.content import Report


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


class GroupContrast(GLMAnalysis[_Contrasts, ContrastResult]):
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
            headlines[title] |= own_sample(study, reasons) | {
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
