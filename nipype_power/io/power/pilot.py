"""A pilot study's maps: one for each participant, or a contrast of their conditions."""

from dataclasses import replace

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort import Cohort, match_cohort
from nipype_power.io.cohort.roster import image_files
from nipype_power.io.features import connectivity_files, match_study, read_features, without_regions
from nipype_power.io.maps import list_maps
from nipype_power.io.names import id_key, short_names
from nipype_power.io.scans import with_labels
from nipype_power.io.study import Study
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrasts import MEAN, contrast_weights
from nipype_power.methods.power import StudyDesign
from nipype_power.options import ReadingOptions
from nipype_power.options.inputs import CohortInputs, PowerInputs


def read_pilot_study(
    inputs: PowerInputs, options: ReadingOptions, num_threads: int = 1
) -> tuple[Study, bool]:
    """Return one map for each participant, and whether it is a difference of their conditions."""
    if connectivity_files(inputs, options):
        if inputs.baseline_files:
            raise InputError("For connectivity, name a baseline by --condition and --contrast.")
        cohort = match_study(inputs, options, infer_condition=True)
    else:
        scans = list_maps(image_files(inputs, options))
        if not (inputs.participants_file or inputs.condition or all(s.participant for s in scans)):
            scans = with_labels(scans, short_names(list(map(str, scans))))  # needs no IDs
        cohort = match_cohort(scans, inputs, options, infer_condition=True)
    StudyDesign().check_pilot_size(len(cohort.participants))
    weights = _weights(cohort, inputs)
    design = cohort.design[range(0, len(cohort.rows), len(weights))]
    for role in design.roles.keys() - {"condition"}:
        for each, own in zip(cohort.design.roles[role], design.roles[role], strict=True):
            if (each.values != np.repeat(own.values, len(weights))).any():
                raise InputError(
                    f"Column '{each.name}' differs between a participant's conditions, and a "
                    "pilot needs one value a person. Give their mean or their difference."
                )
    design.roles["condition"] = []
    if inputs.participants_file:
        design.check()
    if inputs.baseline_files:
        cohort, weights = _with_baselines(cohort, inputs), np.array([1, -1])
    study = read_features(cohort, without_regions(inputs), options, num_threads)
    brain = study.brain
    if weights.tolist() != [1]:
        brain = weights.astype(brain.dtype) @ brain.reshape(design.n_rows, len(weights), -1)
    return replace(study, brain=brain, design=design), bool(np.isclose(weights.sum(), 0))


def _weights(cohort: Cohort, inputs: PowerInputs) -> Array:
    conditions = list(dict.fromkeys(scan.condition for scan in cohort.scans))
    if len(conditions) == 1 and list(inputs.contrasts) in ([], [MEAN]):
        return np.ones(1)
    if conditions == [""]:
        raise InputError(
            "A pilot's --contrast is of conditions, and these images have none. Groups are "
            "compared by --group alone, and a second set of images by --baseline-images."
        )
    if inputs.baseline_files:
        raise InputError("Give either --baseline-images, or conditions and their --contrast.")
    rows = [contrast_weights(text, [(name,) for name in conditions]) for text in inputs.contrasts]
    if sum(map(len, rows)) != 1:
        example = " - ".join(conditions[:2])
        raise InputError(
            f"Participants have several conditions. Say which one effect to plan for, as in "
            f"--contrast '{example}', or give the images to subtract as --baseline-images."
        )
    return rows[0][0]


def _with_baselines(cohort: Cohort, inputs: PowerInputs) -> Cohort:
    """Return the cohort with each participant's baseline image as their second condition."""
    scans = list_maps(inputs.baseline_files)
    if unnamed := [scan for scan in scans if not scan.participant]:
        raise InputError(
            f"Cannot tell whose baseline image {unnamed[0]} is. Put sub-<ID> in its path, or give "
            "the differences as --images."
        )
    baselines = match_cohort(scans, CohortInputs(), noun="baseline image")
    key = id_key(cohort.participants, baselines.participants)
    of = {key(scan.participant): replace(scan, condition="baseline") for scan in baselines.scans}
    if lacking := [name for name in cohort.participants if key(name) not in of]:
        raise InputError(
            f"No baseline image was given for {name_some(lacking)}. Add it, or use --exclude."
        )
    rows = []
    for scan in cohort.scans:
        rows += [[scan], [replace(of[key(scan.participant)], participant=scan.participant)]]
    known = set(map(key, [*cohort.participants, *cohort.left_out]))
    others = [name for name in baselines.participants if key(name) not in known]
    unpaired = {} if inputs.participant_label else dict.fromkeys(others, "only a baseline image")
    return replace(cohort, rows=rows, left_out=cohort.left_out | unpaired)
