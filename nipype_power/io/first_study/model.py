"""The model that a second sample is analyzed with."""

from dataclasses import dataclass, field, replace
from typing import Any

from nipype_power.errors import InputError, name_some
from nipype_power.io.cohort.roster import read_participants
from nipype_power.io.first_study.folder import CONTROLS, FirstFolder
from nipype_power.io.first_study.stored import with_findings
from nipype_power.methods.contrasts import MEAN, contrast_titles
from nipype_power.options import ReadingOptions
from nipype_power.options.replication import ReplicationInputs


@dataclass(frozen=True)
class ReplicationPlan:
    """What is tested in the second sample.

    Attributes
    ----------
    inputs : ReplicationInputs
        With all columns of the model.
    tested : dict
        The second sample's column or contrast, for each of the first study's.
    settings : dict
        The first analysis' options that shape the model.
    changes : list of str
        A phrase for each way in which the user changed the model.
    """

    inputs: ReplicationInputs
    tested: dict[str, str]
    settings: dict[str, Any] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)


def plan_replication(
    inputs: ReplicationInputs, first: FirstFolder | None, reading: ReadingOptions
) -> ReplicationPlan:
    """Take the model from the first analysis or, for a paper, from the inputs."""
    if first is None:
        return _for_paper(inputs)
    tested, completed = with_findings(first, first.counterparts(inputs)), first.complete(inputs)
    if first.measures:
        completed = replace(completed, behavior=list(tested.values()))
    before, after = first.results["columns"], completed.roles()
    changes = [
        f"{role}: {name_some(after.get(role, ())) or 'none'} in place of "
        f"{name_some(before[role]) or 'none'}"
        for role in CONTROLS
        if set(after.get(role, ())) != set(before[role])
    ]
    table = read_participants(inputs, reading)
    inherited = [role for role in ("behavior", *CONTROLS) if role not in inputs.roles()]
    for role in inherited:
        for name in after.get(role, ()):
            if not (table and table.matching(name)):
                lacks = f"{table.name} lacks it" if table else "no --participants table was given"
                or_else = "" if role == "behavior" else f", or do without it by --without {name}"
                raise InputError(
                    f"The first analysis has the column '{name}' in its model, and {lacks}. Add "
                    f"it, give the second sample's names with --{role}{or_else}."
                )
    curved = first.results["settings"].get("curved_confounds", True)
    return ReplicationPlan(completed, tested, {"curved_confounds": curved}, changes)


def _for_paper(inputs: ReplicationInputs) -> ReplicationPlan:
    if inputs.without:
        raise InputError("--without is for the folder of a first analysis. Leave it out.")
    if len(inputs.behavior) + len(inputs.contrasts) != 1:
        raise InputError(
            "A paper's map or table does not say what was tested. Give one measure with "
            f"--behavior, or one contrast such as --contrast {MEAN} or --contrast 'a - b'."
        )
    if inputs.behavior and (inputs.group or inputs.condition):
        raise InputError("--behavior takes no groups or conditions. Name them in a --contrast.")
    (name,) = inputs.behavior or contrast_titles(inputs.contrasts)
    return ReplicationPlan(inputs, {name: (inputs.behavior or inputs.contrasts)[0]})
