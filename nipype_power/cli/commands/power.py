"""Map the power and sample size of a planned study, from a pilot or a stated effect."""

import argparse
from dataclasses import replace

from nipype_power.cli.flags import add_options, existing_file, options_from
from nipype_power.cli.running import add_run_arguments, builder_arguments
from nipype_power.cli.study import add_study_arguments, execute_on_study
from nipype_power.errors import InputError
from nipype_power.options.power import EffectOptions, PowerOptions

_FILES = {
    "--stat-map": ("stat_map", "in place of images: the pilot's unthresholded t, F or z map"),
    "--smoothness-file": ("smoothness_file", "from EstimateSmoothness, in place of --fwhm-mm"),
    "--search-mask": ("search_mask_file", "region of the mask over which the study will correct"),
    "--regions": ("regions_file", "label image; each region gets a power curve"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    data = add_study_arguments(parser, behavior_required=False, images_required=False)
    data.add_argument(
        "--baseline-images",
        dest="baseline_files",
        nargs="+",
        type=existing_file,
        metavar="FILE",
        help="for a paired design: the images to subtract, matched by sub-<ID>",
    )
    data.add_argument(
        "--group", metavar="COLUMN", help="groups: two give a two-sample test, more an F test"
    )
    for flag, (name, text) in _FILES.items():
        data.add_argument(flag, dest=name, type=existing_file, metavar="FILE", help=text)
    add_options(parser, EffectOptions, "without images")
    add_options(parser, PowerOptions, "planned study")
    parser.add_argument(
        "--one-sided",
        action="store_true",
        help="short for --tail positive, or --tail negative with a negative --effect-size",
    )
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    from nipype_power.workflows import init_power_wf

    if arguments.contrast and not arguments.bids_derivatives:
        raise InputError(
            "--contrast is for --bids-derivatives. With images, use --baseline-images or --group."
        )
    effect, options = options_from(arguments, EffectOptions), options_from(arguments, PowerOptions)
    if arguments.one_sided and options.tail == "both":
        options = replace(options, tail="negative" if (effect.effect_size or 0) < 0 else "positive")
    execute_on_study(init_power_wf(options=options, **builder_arguments(arguments)), arguments)
