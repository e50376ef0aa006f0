"""From preprocessed BOLD runs to contrast maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.declared import many_files
from nipype_power.interfaces.specs import NodeInputSpec, with_inputs, with_options
from nipype_power.io.cohort.roster import identify
from nipype_power.io.digests import leaves
from nipype_power.io.images.surfaces import is_surface_file, right_files
from nipype_power.io.names import contrast_labels, owner_label, participant_in
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.runs.design import FirstLevelDesign, read_first_level_design
from nipype_power.io.runs.listing import companions_of, list_runs, parts_of, without_right_sides
from nipype_power.io.runs.nuisance import read_mean_displacement
from nipype_power.io.runs.signals import read_run, shared_space, space_of_runs
from nipype_power.io.scans import Scan, split_entity, split_scans
from nipype_power.io.sizes import data_gb
from nipype_power.io.spaces import Space
from nipype_power.io.spaces.meshes import meshes_on_disk
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.first_level import fit_run
from nipype_power.methods.first_level.model import to_percent_change
from nipype_power.options.first_level import FirstLevelOptions
from nipype_power.options.inputs.runs import FirstLevelInputs, GroupRunInputs
from nipype_power.reports.first_level import first_level_methods

# Measured with benchmarks/memory/runs.py.
_NILEARN_GB = 0.1
_FIT_BYTES_PER_VOXEL = 500
_COPIES_OF_CIFTI, _COPIES_OF_GIFTI = 2.5, 4


@with_inputs(FirstLevelInputs, "in_files", "events_files", "contrasts")
@with_options(FirstLevelOptions)
class _FirstLevelInputSpec(NodeInputSpec):
    def found_files(self) -> list[str]:
        return meshes_on_disk(list(leaves(self.given("in_files", []))))


class RunsOutputSpec(TraitedSpec):
    """Outputs of every node that reads a participant's BOLD runs."""

    mean_fd = traits.Float(desc="mean framewise displacement in mm; NaN if it is not known")
    notes = traits.List(traits.Str(), desc="what was dropped or filled in")
    settings = traits.Dict(desc="the options that were used")
    methods_text = traits.Str(desc="the methods paragraph, written from the settings")


class _FirstLevelOutputSpec(RunsOutputSpec):
    effect_maps = traits.List(File(), desc="one map a contrast, as group analyses take it")
    variance_maps = traits.List(File(), desc="sampling variance of each effect")
    t_maps = traits.List(File(), desc="each effect over its standard error, for inspection")
    design_files = traits.List(File(), desc="design matrix of each run")


class FirstLevelContrast(Step):
    """Smooth one participant's BOLD runs, fit their events and combine the runs' contrasts.

    Examples
    --------
    >>> first_level = FirstLevelContrast(contrasts="face - house", nuisance=["motion", "wm_csf"])
    >>> first_level.inputs.smoothing_fwhm
    6.0
    """

    input_spec = _FirstLevelInputSpec
    output_spec = _FirstLevelOutputSpec
    task = "First level"

    def working_gb(self) -> float:
        """Count the longest run within the brain, and what the fit holds for each voxel."""
        runs = self.inputs.in_files
        longest_gb = max(data_gb([path]) for path in runs)
        if is_surface_file(runs[0]):
            copies = _COPIES_OF_CIFTI if runs[0].lower().endswith(".nii") else _COPIES_OF_GIFTI
            return _NILEARN_GB + copies * longest_gb * (2 if right_files(runs) else 1)
        brain = shared_space(runs, self.inputs.given("mask_files", ())).mask
        return _NILEARN_GB + brain.mean() * longest_gb + _FIT_BYTES_PER_VOXEL * brain.sum() / 2**30

    def _work(self, folder: OutputFolder) -> None:
        inputs, options = self.inputs.data(), self.inputs.options(FirstLevelOptions)
        runs, cautions = list_runs(inputs)
        owners = sorted(set(filter(None, (participant_in(run.name) for run in runs))))
        if len(owners) > 1:
            raise InputError(
                f"The runs belong to {name_some(owners)}. Give one participant's runs, or use "
                "init_first_level_wf."
            )
        parts = parts_of(runs, inputs.split_by)
        designs = [read_first_level_design(part, inputs.contrasts, options) for part in parts]
        masks = companions_of(runs, "mask") or inputs.mask_files
        space = space_of_runs(runs, masks, inputs.surfaces)
        self._results.update(effect_maps=[], variance_maps=[], t_maps=[])
        for part, design in zip(parts, designs, strict=True):
            effect, variance = self._fit(part, design, space, options)
            self._write_maps(folder, space, _map_entities(part[0], inputs), effect, variance)

        run_designs = [run for design in designs for run in design.runs]
        confounds_files = companions_of(runs, "confounds")
        self._results.update(
            design_files=[
                folder.write_table(
                    f"run-{number}_design", dict(zip(run.names, run.matrix.T, strict=True))
                )
                for number, run in enumerate(run_designs, 1)
            ],
            mean_fd=read_mean_displacement(confounds_files, options.motion_format),
            notes=[*dict.fromkeys(note for design in designs for note in design.notes), *cautions],
            settings={"contrasts": inputs.contrasts, **options.as_dict()},
            methods_text=first_level_methods(
                inputs.contrasts, options, with_confounds=bool(confounds_files), space=space
            ),
        )

    def _write_maps(
        self,
        folder: OutputFolder,
        space: Space,
        entities: dict[str, Any],
        effect: Array,
        variance: Array,
    ) -> None:
        labels = contrast_labels(self.inputs.contrasts)
        maps = {"effect": effect, "variance": variance, "t": divide(effect, np.sqrt(variance))}
        for stat, rows in maps.items():
            self._results[f"{stat}_maps"] += [
                folder.write_map(space, values, stat, **entities, contrast=label)
                for label, values in zip(labels, rows, strict=True)
            ]

    def _fit(
        self,
        runs: Sequence[Scan],
        design: FirstLevelDesign,
        space: Space,
        options: FirstLevelOptions,
    ) -> tuple[Array, Array]:
        effect, variance = np.zeros((2, len(self.inputs.contrasts), space.n_features))
        has_data = np.ones(effect.shape, dtype=bool)
        threads = self.num_threads
        for index in np.flatnonzero(design.run_weights.any(axis=1)).tolist():
            path, run, used = str(runs[index]), design.runs[index], design.run_weights[index] > 0
            signals = read_run(
                runs[index], space, run.baseline.steady, options.smoothing_fwhm, threads
            ).values
            has_data[used] &= np.ptp(signals, axis=0) > 0
            if not has_data.any():
                raise InputError(f"{path} has no signal in the mask. Replace it or leave it out.")
            if options.percent_change:
                to_percent_change(signals, path)
            fit = fit_run(
                signals,
                run.matrix,
                run.contrasts[used],
                noise_model=options.noise_model,
                num_threads=threads,
            )
            del signals  # before the next run is read
            weights = design.run_weights[index, used, None]
            effect[used] += weights * fit.effect
            variance[used] += weights**2 * fit.variance
            self.show_progress((index + 1) / len(design.runs))
        return effect * has_data, variance * has_data


def _map_entities(run: Scan, inputs: FirstLevelInputs) -> dict[str, str]:
    """Return the entities that begin the names of a run's maps."""
    owner = inputs.participant_id or run.participant
    entities = {"sub": owner_label(owner)} if owner else {}
    entities |= split_entity(run, inputs.split_by)
    if is_surface_file(run.path):  # a vertex count alone does not tell the template
        entities |= {key: run.entities[key] for key in ("space", "den") if key in run.entities}
    return entities


@with_inputs(GroupRunInputs, "events_files", "contrasts")
@with_options(FirstLevelOptions)
class _GroupRunsInputSpec(NodeInputSpec):
    # The node always runs, and a mistake should not wait for the checksums of terabytes.
    in_files = many_files(mandatory=True, nohash=True, desc="all BOLD runs")


def _by_participant(what: str) -> Any:
    return traits.List(traits.List(traits.Str()), desc=f"the {what}, in one list a participant")


class _GroupRunsOutputSpec(TraitedSpec):
    participant_id = traits.List(traits.Str(), desc="the participants, in the order of their IDs")
    map_participants = traits.List(traits.Str(), desc="ID of each effect map that will be made")
    map_contrasts = traits.List(traits.Str(), desc="contrast of each of these maps")
    cautions = traits.List(traits.Str(), desc="on the files that fit no run")
    in_files = _by_participant("runs")
    events_files = _by_participant("events")
    confounds_files = _by_participant("confounds")
    mask_files = _by_participant("masks")
    sessions = _by_participant("sessions")


class GroupRuns(Step):
    """Sort a study's runs by participant, and check every model before any is fitted."""

    input_spec = _GroupRunsInputSpec
    output_spec = _GroupRunsOutputSpec
    task = "Checking runs"
    _always_run = True

    def working_gb(self) -> float:
        """Count no data: only headers and small tables are read."""
        return _NILEARN_GB

    def _work(self, folder: OutputFolder) -> None:
        inputs = self.inputs.data()
        runs, cautions = list_runs(inputs)
        runs = identify(runs, without_right_sides(inputs.participant_ids, inputs), "run")
        n_parts = len(runs[0].parts(inputs.split_by))
        grouped = split_scans(runs, inputs.split_by if n_parts == 1 else None)
        self._check_models(grouped, inputs)

        owners = [own[0].participant for own in grouped]
        labels = [label for label in contrast_labels(inputs.contrasts) for _ in runs[0].files]
        labels *= n_parts
        on_surfaces = is_surface_file(runs[0].path)
        self._results.update(
            in_files=[[str(path) for run in own for path in run.files] for own in grouped],
            events_files=[companions_of(own, "events") for own in grouped],
            confounds_files=[companions_of(own, "confounds") for own in grouped],
            mask_files=[
                inputs.mask_files if on_surfaces else companions_of(own, "mask") for own in grouped
            ],
            sessions=[[run.session for run in own] for own in grouped],
            participant_id=owners,
            map_participants=[owner for owner in owners for _ in labels],
            map_contrasts=labels * len(grouped),
            cautions=list(cautions),
        )

    def _check_models(self, grouped: Sequence[Sequence[Scan]], inputs: GroupRunInputs) -> None:
        """Raise the first participant's mistake, and name everyone who has one."""
        options, mistakes = self.inputs.options(FirstLevelOptions), {}
        for number, runs in enumerate(grouped, 1):
            try:
                for part in parts_of(runs, inputs.split_by):
                    read_first_level_design(part, inputs.contrasts, options)
            except InputError as error:
                mistakes[runs[0].participant] = error
            self.show_progress(number / len(grouped))
        if mistakes:
            first, mistake = next(iter(mistakes.items()))
            message = f"{first}: {mistake}"
            if any(runs[0].participant not in mistakes for runs in grouped):
                message += f" Or leave out those whose runs fail: {name_some(mistakes, 20)}."
            raise InputError(message)
