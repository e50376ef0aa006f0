"""From a classification's inputs to the analyses that they hold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nipype_power.errors import InputError
from nipype_power.io.cohort.roster import image_files
from nipype_power.io.decoding.images import ImageSource, lay_out_images
from nipype_power.io.decoding.labelling import plan_runs
from nipype_power.io.decoding.plans import holds_betas
from nipype_power.io.decoding.runs import by_participant, match_runs
from nipype_power.io.decoding.samples import SampleLayout, SampleSource
from nipype_power.io.decoding.series import RunSource
from nipype_power.io.digests import digests_in
from nipype_power.io.scans import Scan
from nipype_power.options import ReadingOptions, RunOptions, SampleOptions
from nipype_power.options.inputs import SampleInputs

Analyses = dict[str, Callable[[], SampleSource]]
_Layouts = dict[str, tuple[list[Scan], SampleLayout]]

_last_layouts: dict[str, _Layouts] = {}

_BETAS = (
    "The runs were taken for estimates such as betas, so no drift or mean was removed. "
    "If they are BOLD runs, pass --repetition-time."
)


def list_analyses(
    inputs: SampleInputs, options: SampleOptions, reading: ReadingOptions, run: RunOptions
) -> Analyses:
    """Return what checks and opens each participant who is decoded alone, or all together."""
    inputs.refuse_unused()
    if bool(inputs.in_files or inputs.image_column) == bool(inputs.bold_files):
        raise InputError("Give either --bold or --images.")
    cross = inputs.given().get("cross")
    if not inputs.bold_files:
        if options.betas != "none":
            raise InputError("--betas estimates betas from --bold and --events. Leave it out.")
        images = _lay_out_once(inputs, options, reading, run.seed)
        return {
            name: partial(ImageSource, scans, layout, inputs, options, reading, run.num_threads)
            for name, (scans, layout) in images.items()
        }
    cohort, listed = match_runs(inputs, reading, options.motion_format)

    def open_runs(runs: list[Scan]) -> SampleSource:
        betas = options.clean and holds_betas(runs[0], options)
        used = replace(options, clean=False) if betas else options
        plans = plan_runs(runs, used, listed, cross)
        source = RunSource(
            plans, inputs.mask_file, used, run.num_threads, surfaces=inputs.surfaces, cross=cross
        )
        cautions = [*cohort.cautions, *([_BETAS] if betas else [])]
        source.layouts = {
            role: replace(layout, cautions=(*layout.cautions, *cautions), left_out=cohort.left_out)
            for role, layout in source.layouts.items()
        }
        return source

    groups = by_participant(cohort.scans, across=options.across_participants)
    return {name: partial(open_runs, runs) for name, runs in groups.items()}


def _lay_out_once(
    inputs: SampleInputs, options: SampleOptions, reading: ReadingOptions, seed: int
) -> _Layouts:
    """Reuse the last layouts while the settings and the files are the same.

    The check, each estimate of memory and each participant's analysis all ask for them.
    """
    images, given = image_files(inputs, reading), inputs.given()
    if any(".gii" in path.lower() for path in images[:1]):
        # An opened GIFTI file holds its values, which must not outlive the analysis.
        return lay_out_images(inputs, options, reading, seed)
    key = repr((given, options, reading, seed, digests_in([given, images])))
    if (layouts := _last_layouts.get(key)) is None:
        _last_layouts.clear()
        layouts = _last_layouts[key] = lay_out_images(inputs, options, reading, seed)
    return layouts
