"""Reading, smoothing and cleaning BOLD runs."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.decoding.plans import RunPlan
from nipype_power.io.decoding.run_layout import lay_out_runs
from nipype_power.io.decoding.runs import Role
from nipype_power.io.decoding.samples import Samples, SampleSource
from nipype_power.io.images.files import open_image
from nipype_power.io.images.volumes import check_grid
from nipype_power.io.maps import MaskSummary, keep_columns, read_mask_of
from nipype_power.io.names import refuse_repeats
from nipype_power.io.runs.signals import RunSignals, read_run, read_signals, space_of_runs
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import CorticalSpace, Space, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.cleaning import clean
from nipype_power.methods.first_level.model import fit_run, to_percent_change
from nipype_power.methods.parallel import map_blocks, slices, spans
from nipype_power.options.decoding import SampleOptions

_FEATURES_IN_FINGERPRINT = 512
_FEATURES_PER_FIT = 2**15


class RunSource(SampleSource):
    """The BOLD runs of one analysis, on the grid of the first."""

    def __init__(
        self,
        plans: Sequence[RunPlan],
        mask_file: str | None,
        options: SampleOptions,
        num_threads: int,
        *,
        surfaces: Sequence[str] = (),
        cross: str | None = None,
    ) -> None:
        by_role = {role: [p for p in plans if p.run.condition == role] for role in get_args(Role)}
        self._plans = {role: own for role, own in by_role.items() if own}
        self._mask_file, self.options, self._num_threads = mask_file, options, num_threads
        self._analyzed: tuple[Space, MaskSummary] | None = None
        self._surfaces = surfaces
        self.layouts = {
            role: lay_out_runs(own, options, cross) for role, own in self._plans.items()
        }
        if isinstance(space := self.full_space(), VolumeSpace):
            for run in (plan.run for plan in plans if plan.run.condition != "second"):
                check_grid(open_image(run.path), space.grid)

    def full_space(self) -> Space:  # noqa: D102
        return self._plans["first"][0].run.source.space()

    def count_features(self) -> int:  # noqa: D102
        return self._in_masks(self.full_space())[0].n_features

    def reading_gb(self) -> float:  # noqa: D102
        plans, n_features = [p for own in self._plans.values() for p in own], self.count_features()
        n_volumes = max(plan.n_volumes for plan in plans)
        # A thread holds a run as read, and as cleaned. Only volumes can be read one at a time.
        of_a_run = 2 * 4 * n_volumes * n_features
        if not isinstance(space := self.full_space(), VolumeSpace):
            of_a_run += 4 * n_volumes * space.n_features
        n_regressors = max(plan.betas.matrix.shape[1] if plan.betas else 0 for plan in plans)
        of_a_fit = 7 * 8 * n_regressors * min(n_features, _FEATURES_PER_FIT)
        return min(self._num_threads, len(plans)) * (of_a_run + of_a_fit) / 2**30

    def read(self, fwhm_mm: float, role: Role = "first") -> Samples:
        """Read the runs. The first call drops the features that are constant or missing in any."""
        plans, layout = self._plans[role], self.layouts[role]
        assert self._analyzed or role == "first"
        space, summary = self._analyzed or self._in_masks(self._space_with_meshes())
        rows = spans(len(plan.rows) for plan in plans)
        values = np.empty((rows[-1].stop, space.n_features), dtype=np.float32)

        def fill_rows(index: int) -> tuple[Array, Array, str]:
            plan = plans[index]
            series, complete, varying = _read_signals(plan, space, fwhm_mm)
            if not varying.any():
                raise InputError(f"{plan.run.name} is constant in the mask. Check it and the mask.")
            series[:, ~varying] = 0
            some_features = series[:, :: 1 + space.n_features // _FEATURES_IN_FINGERPRINT]
            fingerprint = hashlib.sha256(some_features.tobytes() + series[0].tobytes())
            _fill_with_samples(values[rows[index]], series, plan, self.options)
            return complete, varying, fingerprint.hexdigest()

        found = map_blocks(fill_rows, range(len(plans)), num_threads=self._num_threads)
        complete, varying, fingerprints = zip(*found, strict=True)
        refuse_repeats(
            fingerprints,
            lambda first, second: (
                f"{plans[first].run.name} and {plans[second].run.name} hold the same data, so one "
                "would give away the other. Leave one out."
            ),
        )
        keep, n_complete = np.all(varying, axis=0), int(np.all(complete, axis=0).sum())
        if not keep.any():
            raise InputError(f"No {space.unit} varies in every run. Check that they are aligned.")
        if self._analyzed:
            values[:, ~keep] = 0
        else:
            summary = MaskSummary(
                summary.origin, len(keep) - n_complete, n_complete - int(keep.sum())
            )
            values, space = keep_columns(values, keep), space.restrict(keep)
            self._analyzed = space, summary
        return Samples(values, space, summary, layout)

    def _space_with_meshes(self) -> Space:
        space = self.full_space()
        if self._surfaces or isinstance(space, CorticalSpace):
            return space_of_runs([self._plans["first"][0].run], (), self._surfaces)
        return space

    def _in_masks(self, space: Space) -> tuple[Space, MaskSummary]:
        own = dict.fromkeys(plan.run.mask_file for plan in self._plans["first"])
        masks = [read_mask_of(space, path) for path in [*own, self._mask_file] if path]
        mask = np.all([space.mask, *(mask for mask, _ in masks)], axis=0)
        if not mask.any():
            raise InputError("The masks do not overlap. Check that they are in the runs' space.")
        origin = "resampled" if any(resampled for _, resampled in masks) else "given"
        return replace(space, mask=mask), MaskSummary(origin if masks else "derived", 0, 0)


def _fill_with_samples(out: Array, series: Array, plan: RunPlan, options: SampleOptions) -> None:
    """Write the betas or the cleaned volumes of the (volumes after the dummies, features)."""
    if betas := plan.betas:
        with suppress(InputError):  # a run that has lost its mean keeps its units
            to_percent_change(series, plan.run.name)
        for features in slices(series.shape[1], _FEATURES_PER_FIT):
            out[:, features] = fit_run(series[:, features], betas.matrix, betas.contrasts).effect
        return
    if options.clean:
        series = clean(series, confounds=plan.confounds, drift_degree=options.drift_degree)
    # Only the default mode would copy the result once more.
    series.take(plan.rows - plan.n_dummies, axis=0, out=out, mode="clip")


def _read_signals(plan: RunPlan, space: Space, fwhm_mm: float) -> RunSignals:
    """Read the volumes after the dummies. Only a second acquisition may lie on another grid."""
    run, kept = plan.run, np.arange(plan.n_volumes) >= plan.n_dummies
    if run.condition == "second" and isinstance(space, VolumeSpace):
        own = run.source.space()
        if isinstance(own, VolumeSpace) and space.grid.reorientation_from(own.grid) is None:
            return read_signals(_resampled(run, own, space), space, kept, fwhm_mm=fwhm_mm)
    return read_run(run, space, kept, fwhm_mm)


def _resampled(run: Scan, own: VolumeSpace, target: VolumeSpace) -> Iterator[Array]:
    """Interpolate each volume linearly onto another grid, with 0 outside the field of view."""
    from scipy import ndimage

    to_own = np.linalg.solve(own.grid.affine, target.grid.affine)
    resampling = {"matrix": to_own, "output_shape": target.grid.shape}
    covered = ndimage.affine_transform(own.mask, order=0, mode="grid-constant", **resampling)
    for volume in run.source.read(own, keep_zeros=True):
        yield covered * ndimage.affine_transform(volume, order=1, mode="nearest", **resampling)
