"""From preprocessed BOLD runs to contrast maps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.declared import many_files, many_labels
from nipype_power.interfaces.specs import NodeInputSpec, with_options
from nipype_power.io.cohort.roster import identify
from nipype_power.io.digests import leaves
from nipype_power.io.images.surfaces import is_surface_file, right_files
from nipype_power.io.names import contrast_labels, owner_label, participant_in
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.pairing import describe_unused, pair_companions, refuse_gaps
from nipype_power.io.runs.design import FirstLevelDesign, read_first_level_design
from nipype_power.io.runs.nuisance import read_mean_displacement
from nipype_power.io.runs.signals import read_run, shared_space, space_of_runs
from nipype_power.io.scans import Scan, split_entity, split_scans, with_labels
from nipype_power.io.sizes import data_gb
from nipype_power.io.spaces import Space
from nipype_power.io.spaces.meshes import meshes_on_disk
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.first_level import fit_run
from nipype_power.methods.first_level.model import to_percent_change
from nipype_power.options.first_level import FirstLevelOptions
from nipype_power.reports.first_level import first_level_methods

RUN_FIELDS = ("in_files", "events_files", "confounds_files", "mask_files", "sessions")
"""The inputs that have an item for each run."""

_COMPANIONS = ("events", "confounds", "mask")
_SURFACE_COPIES = 8  # two hemispheres, each as it is read, masked and smoothed

NILEARN_GB = 0.15
"""What importing nilearn adds to a process."""


@with_options(FirstLevelOptions)
class _RunsInputSpec(NodeInputSpec):
    in_files = many_files(
        mandatory=True,
        desc="preprocessed BOLD runs: 4-D volumes, CIFTI, or GIFTI of one or both hemispheres",
    )
    events_files = many_files(mandatory=True, desc="BIDS events of each run, or one table for all")
    confounds_files = many_files(desc="confounds or motion file of each run")
    mask_files = many_files(
        desc="brain mask of each run, or one for all; by default the bright voxels"
    )
    surfaces = many_files(
        desc="meshes to smooth along; by default the participant's or a template's"
    )
    sessions = many_labels(desc="session of each run; sessions weigh equally")
    contrasts = many_labels(mandatory=True, desc="such as 'face - house' or 'load=(a + b) / 2 - c'")
    split_by = traits.Str(
        desc="an entity, such as ses, each label of which gets its own maps; half cuts runs in two"
    )

    @property
    def on_surfaces(self) -> bool:
        return is_surface_file(self.in_files[0])

    def by_run(self, name: str) -> list[Any]:
        """Return a list without the items of right hemispheres, if it has one for each file."""
        items, rights = self.given(name, []), set(right_files(self.in_files).values())
        if len(items) != len(self.in_files):
            return list(items)
        return [item for item, path in zip(items, self.in_files, strict=True) if path not in rights]

    def runs(self) -> tuple[list[Scan], tuple[str, ...]]:
        """Return the runs with their other files, and a caution on files that fit none."""
        rights = right_files(self.in_files)
        scans = [
            Scan.of(path, right_file=Path(rights[path]) if path in rights else None)
            for path in self.by_run("in_files")
        ]
        # On surfaces the masks are for the hemispheres, and serve all runs.
        kinds = [kind for kind in _COMPANIONS if kind != "mask" or not self.on_surfaces]
        files = {kind: self.by_run(f"{kind}_files") for kind in kinds}
        scans, unused = pair_companions(scans, **files)
        refuse_gaps(scans, **files)
        # Sessions weigh equally only if they are named here.
        sessions = self.by_run("sessions")
        if not sessions and self.given("split_by") != "ses":
            sessions = [""] * len(scans)
        return with_labels(scans, sessions=sessions), describe_unused(unused)

    def parts_of(self, runs: Sequence[Scan]) -> list[tuple[Scan, ...]]:
        """Return the runs that are fitted together: all of them, or each of their parts."""
        return list(zip(*(run.parts(self.given("split_by")) for run in runs), strict=True))

    def design_of(self, runs: Sequence[Scan]) -> FirstLevelDesign:
        return read_first_level_design(runs, self.contrasts, self.options(FirstLevelOptions))


def _files(runs: Sequence[Scan], kind: str) -> list[str]:
    return [str(path) for run in runs if (path := run.companion(kind))]


class _FirstLevelInputSpec(_RunsInputSpec):
    participant_id = traits.Str(desc="names the maps; by default the sub-<ID> of the first run")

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
        """Count the longest run within the masks, and as much again for the fit."""
        runs, masks = self.inputs.in_files, self.inputs.given("mask_files")
        if self.inputs.on_surfaces:
            return NILEARN_GB + _SURFACE_COPIES * max(data_gb([path]) for path in runs)
        in_mask = shared_space(runs, masks).mask.mean() if masks else 1
        return NILEARN_GB + 2 * in_mask * max(data_gb([path]) for path in runs)

    def _work(self, folder: OutputFolder) -> None:
        options, (runs, cautions) = self.inputs.options(FirstLevelOptions), self.inputs.runs()
        owners = sorted(set(filter(None, (participant_in(run.name) for run in runs))))
        if len(owners) > 1:
            raise InputError(
                f"The runs belong to {name_some(owners)}. Give one participant's runs, or use "
                "init_first_level_wf."
            )
        parts = self.inputs.parts_of(runs)
        designs = [self.inputs.design_of(part) for part in parts]
        masks = _files(runs, "mask") or self.inputs.given("mask_files", ())
        space = space_of_runs(runs, masks, self.inputs.given("surfaces", ()))
        self._results.update(effect_maps=[], variance_maps=[], t_maps=[])
        for part, design in zip(parts, designs, strict=True):
            self._write_maps(folder, space, part[0], *self._fit(part, design, space, options))

        run_designs = [run for design in designs for run in design.runs]
        self._results.update(
            design_files=[
                folder.write_table(
                    f"run-{number}_design", dict(zip(run.names, run.matrix.T, strict=True))
                )
                for number, run in enumerate(run_designs, 1)
            ],
            mean_fd=read_mean_displacement(_files(runs, "confounds"), options.motion_format),
            notes=[*dict.fromkeys(note for design in designs for note in design.notes), *cautions],
            settings={"contrasts": list(self.inputs.contrasts), **options.as_dict()},
            methods_text=first_level_methods(
                self.inputs.contrasts,
                options,
                with_confounds=bool(_files(runs, "confounds")),
                space=space,
            ),
        )

    def _write_maps(
        self, folder: OutputFolder, space: Space, run: Scan, effect: Array, variance: Array
    ) -> None:
        owner = self.inputs.given("participant_id") or run.participant
        prefix: dict[str, Any] = {"sub": owner_label(owner)} if owner else {}
        prefix |= split_entity(run, self.inputs.given("split_by"))
        if self.inputs.on_surfaces:  # a vertex count alone does not tell the template
            prefix |= {k: run.entities[k] for k in ("space", "den") if k in run.entities}
        labels = contrast_labels(self.inputs.contrasts)
        maps = {"effect": effect, "variance": variance, "t": divide(effect, np.sqrt(variance))}
        for stat, rows in maps.items():
            self._results[f"{stat}_maps"] += [
                folder.write_map(space, values, stat, **prefix, contrast=label)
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


class _GroupRunsInputSpec(_RunsInputSpec):
    participant_ids = many_labels(desc="ID of each run, if the paths hold no sub-<ID>")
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
        return NILEARN_GB

    def _work(self, folder: OutputFolder) -> None:
        (runs, cautions), entity = self.inputs.runs(), self.inputs.given("split_by")
        runs = identify(runs, self.inputs.by_run("participant_ids"), "run")
        n_parts = len(runs[0].parts(entity))
        grouped = split_scans(runs, entity if n_parts == 1 else None)
        owners, mistakes = [own[0].participant for own in grouped], {}
        for number, own in enumerate(grouped, 1):
            try:
                for part in self.inputs.parts_of(own):
                    self.inputs.design_of(part)
            except InputError as error:
                mistakes[own[0].participant] = error
            self.show_progress(number / len(grouped))
        if mistakes:
            first, mistake = next(iter(mistakes.items()))
            only = f" Or leave out those whose runs fail: {name_some(mistakes, 20)}."
            raise InputError(
                f"{first}: {mistake}{only if len(mistakes) < len(set(owners)) else ''}"
            )

        n_files = len(runs[0].files)
        labels = np.repeat(contrast_labels(self.inputs.contrasts), n_files).tolist() * n_parts
        files = {f"{kind}_files": [_files(own, kind) for own in grouped] for kind in _COMPANIONS}
        if self.inputs.on_surfaces:
            files["mask_files"] = [list(self.inputs.given("mask_files", ()))] * len(grouped)
        self._results.update(
            files,
            in_files=[[str(path) for run in own for path in run.files] for own in grouped],
            sessions=[[run.session for run in own] for own in grouped],
            participant_id=owners,
            map_participants=[owner for owner in owners for _ in labels],
            map_contrasts=labels * len(grouped),
            cautions=list(cautions),
        )
