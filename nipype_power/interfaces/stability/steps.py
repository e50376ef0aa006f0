"""The first two steps of the stability analysis: draw subsamples, and compare their maps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.declared import many_labels
from nipype_power.interfaces.specs import (
    InputFile,
    NodeInputSpec,
    with_inputs,
    with_options,
)
from nipype_power.interfaces.study import StudyInputSpec, neighbors_in
from nipype_power.interfaces.study_size import GB, StudySize
from nipype_power.io.cohort import Cohort
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.study import Study, layout_of
from nipype_power.io.tables.columns import Column
from nipype_power.io.work_files import load_work, save_work
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrasts import contrast_titles
from nipype_power.methods.folds import quantile_bins
from nipype_power.methods.glm_null import TFCE_MAP_BYTES
from nipype_power.methods.layout import Layout
from nipype_power.methods.stability import (
    BehaviorEffect,
    Effect,
    Subsamples,
    TaskEffect,
    compare_subsamples,
    draw_subsamples,
)
from nipype_power.options import RunOptions
from nipype_power.options.inputs import StabilityInputs
from nipype_power.options.stability import ComparisonOptions, SubsampleOptions

_BYTES_PER_FITTED_FEATURE = 330  # one subsample's maps, in all jackknife replicates
_COPIES_OF_SUBSAMPLE = 3


@with_inputs(StabilityInputs)
@with_options(SubsampleOptions)
class _DrawSubsamplesInputSpec(StudyInputSpec):
    n_blocks = traits.Int(1, usedefault=True, desc="jobs to split the partitions into")


class _DrawSubsamplesOutputSpec(TraitedSpec):
    study_files = traits.List(File(), desc="the checked and masked study, for the next nodes")
    subsamples_file = File(desc="the subsamples, for the next nodes")
    blocks = traits.List(traits.List(traits.Int()), desc="the partitions of each job")


class DrawSubsamples(Step):
    """Read a study once, and divide it into disjoint subsamples of each size, many times over."""

    input_spec = _DrawSubsamplesInputSpec
    output_spec = _DrawSubsamplesOutputSpec

    def working_gb(self) -> float:  # noqa: D102
        return StudySize.of(self.inputs).read_only_gb

    def _work(self, folder: OutputFolder) -> None:
        options = self.inputs.options(SubsampleOptions)
        contrasts = self.inputs.given("contrasts", [])
        cohort = self.inputs.match(infer_condition=bool(contrasts))
        layout = layout_of(cohort)
        # Without any features, this only checks the contrasts and the measures, and finds curves.
        no_features = np.empty((cohort.design.n_rows, 0))
        effects = _effects(no_features, cohort, contrasts, options.curved_confounds)
        strata = cohort.design.labels("stratify")
        if strata is not None and strata.dtype.kind == "f":
            strata = quantile_bins(strata, options.n_bins)
        subsamples = draw_subsamples(
            max((effect.confounds for effect in effects.values()), key=lambda model: model.rank),
            options,
            strata=None if strata is None else strata[layout.rows[0]],
            families=layout.families,
            groups=layout.groups,
            seed=self.inputs.options(RunOptions).seed,
        )
        study = self.inputs.read_study(cohort)
        n_blocks = min(self.inputs.n_blocks, options.n_partitions)
        self._results.update(
            study_files=[save_work(folder.path / "study.pkl", study)],
            subsamples_file=save_work(folder.path / "subsamples.pkl", subsamples),
            blocks=[
                part.tolist() for part in np.array_split(range(options.n_partitions), n_blocks)
            ],
        )


class DrawnInputSpec(NodeInputSpec):
    """The inputs of the nodes that follow `DrawSubsamples`."""

    study_files = traits.List(InputFile(), mandatory=True, desc="from DrawSubsamples")
    subsamples_file = InputFile(mandatory=True, desc="from DrawSubsamples")
    contrasts = many_labels(desc="those that DrawSubsamples was given")

    def read(self, curved_confounds: bool) -> tuple[Study, Subsamples, dict[str, Effect]]:
        """Return the study, its subsamples and its effects by name."""
        study = load_work(self.study_files[0], mapped=True)
        effects = _effects(study.brain, study, self.given("contrasts", []), curved_confounds)
        return study, load_work(self.subsamples_file), effects

    def membership(self) -> Array:
        """Return who is in which subsample; see `Subsamples`."""
        return load_work(self.subsamples_file).membership

    def size(self) -> StudySize:
        """Measure the study without reading its maps."""
        study = load_work(self.study_files[0], mapped=True)
        n_regressors = len(study.design.roles["confounds"]) + layout_of(study).sites.max()
        return StudySize(len(study.brain), study.brain.shape[1], int(n_regressors))

    def n_copies(self) -> float:
        """Count the maps, and the copies with one row a participant that the effects make."""
        study = load_work(self.study_files[0], mapped=True)
        layout, n_contrasts = layout_of(study), len(self.given("contrasts", []))
        by_group = len(layout.rows) == 1 and study.design.roles["behavior"] and layout.groups.any()
        return 1 + (n_contrasts + bool(by_group)) / len(layout.rows)


def _effects(
    brain: Array, study: Study | Cohort, contrasts: Sequence[str], curved_confounds: bool
) -> dict[str, Effect]:
    """Return each contrast, then each measure with each contrast, in the order of the layout."""
    layout, measures = layout_of(study), study.design.roles["behavior"]
    if not contrasts and (len(layout.rows) > 1 or not measures):
        raise InputError(
            "Say which effect to study: a measure with --behavior, a contrast with --contrast, or "
            "both. With several conditions, a measure needs a contrast too."
        )
    titles = contrast_titles(contrasts)
    tasks = {
        title: TaskEffect.of(brain, layout, contrast, curved_confounds=curved_confounds)
        for title, contrast in zip(titles, contrasts, strict=True)
    }
    maps = {f" ({title})": task.brain for title, task in tasks.items()}
    if len(layout.rows) == 1 and measures:
        maps = {"": brain[layout.rows[0]] if layout.groups.any() else brain}
    effects: dict[str, Effect] = dict(tasks)
    for column in measures:
        scores, confounds = _one_score_each(column, layout), layout.between_people()
        if curved_confounds:
            confounds = confounds.with_curves(scores)
        for suffix, values in maps.items():
            effects[column.name + suffix * (len(maps) > 1)] = BehaviorEffect(
                values, scores, confounds, layout.families
            )
    return effects


def _one_score_each(column: Column, layout: Layout) -> Array:
    scores = column.values[layout.rows]
    if np.ptp(scores, axis=0).any():
        raise InputError(
            f"Column '{column.name}' differs between a participant's conditions, and stability "
            "needs one score a person. Give their mean or their difference."
        )
    return scores[0, :, None]


@with_options(ComparisonOptions)
class _CompareSubsamplesInputSpec(DrawnInputSpec):
    partitions = traits.List(traits.Int(), mandatory=True, desc="one of DrawSubsamples' blocks")


class _CompareSubsamplesOutputSpec(TraitedSpec):
    comparisons_file = File(desc="the similarities in these partitions, for StabilitySummary")


class CompareSubsamples(Step):
    """Run regression and PLS in each subsample of some partitions, and compare all pairs."""

    input_spec = _CompareSubsamplesInputSpec
    output_spec = _CompareSubsamplesOutputSpec
    task = "Subsamples"

    def working_gb(self) -> float:  # noqa: D102
        inputs, size = self.inputs, self.inputs.size()
        membership = inputs.membership()[0]
        # In bytes for each feature. A thread fits all subsamples of one size, one after another.
        by_size = [
            _BYTES_PER_FITTED_FEATURE * (2 + int(own.max()))
            + 4 * _COPIES_OF_SUBSAMPLE * int(np.sum(own == 0))
            for own in membership
        ]
        # The threads work a little ahead, and so on the same size in only a few partitions.
        n_partitions = min(len(inputs.partitions), math.ceil(2 * self.num_threads / len(by_size)))
        at_once = sorted(by_size * n_partitions)[-self.num_threads :]
        of_whole_sample = 4 * membership.shape[1] + _BYTES_PER_FITTED_FEATURE
        gb = size.peak_gb(inputs.n_copies(), max(sum(at_once), of_whole_sample), len(at_once))
        return gb + len(at_once) * TFCE_MAP_BYTES / GB * (inputs.inference == "tfce")

    def _work(self, folder: OutputFolder) -> None:
        options = self.inputs.options(ComparisonOptions)
        study, subsamples, effects = self.inputs.read(options.curved_confounds)
        graph = neighbors_in(study.space, options)["graph"]
        comparisons = [
            compare_subsamples(
                replace(effect, graph=graph),
                subsamples,
                self.inputs.partitions,
                options,
                **self.run_arguments(part=index, of=len(effects)),
            )
            for index, effect in enumerate(effects.values())
        ]
        self._results["comparisons_file"] = save_work(folder.path / "block.pkl", comparisons)
