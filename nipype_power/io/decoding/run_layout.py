"""The labels, folds and cautions of the BOLD runs of one analysis."""

from collections.abc import Iterator, Sequence

import numpy as np

from nipype_power.errors import name_some
from nipype_power.io.decoding.labels import spell_contexts
from nipype_power.io.decoding.plans import RunPlan
from nipype_power.io.decoding.samples import Origin, SampleLayout
from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import spans
from nipype_power.options.decoding import SampleOptions


def lay_out_runs(
    plans: Sequence[RunPlan], options: SampleOptions, cross: str | None
) -> SampleLayout:
    """Join the runs' labels. A fold is a participant if there are several, or a session or run."""
    runs, lengths = [plan.run for plan in plans], [len(plan.volumes) for plan in plans]
    across = len({run.participant for run in runs}) > 1
    groups = [run.participant if across else run.session for run in runs]
    group_codes = np.repeat([groups.index(group) for group in groups], lengths)
    origin, blocks = _origin(plans[0]), [plan.blocks for plan in plans if plan.blocks is not None]
    return SampleLayout(
        origin=origin,
        labels=np.concatenate([plan.labels for plan in plans]),
        runs=np.repeat(np.arange(len(plans)), lengths),
        volumes=np.concatenate([plan.volumes for plan in plans]),
        groups=group_codes,
        families=group_codes if across else None,
        blocks=np.concatenate(blocks) if blocks else None,
        contexts=_contexts(plans, cross) if cross else None,
        lag_rows=_lag_rows(plans) if plans[0].lags else None,
        left_out_together="participant" if across else "session" if len(set(groups)) > 1 else "run",
        units=runs,
        plans=plans,
        cautions=tuple(_cautions(plans, origin, options)),
    )


def _origin(plan: RunPlan) -> Origin:
    if plan.run.events_file:
        return "betas" if plan.betas else "events"
    return "table" if plan.run.labels_file else "time points"


def _contexts(plans: Sequence[RunPlan], cross: str) -> Array:
    """Return each volume's context: from its table, or else from the name of its run."""
    contexts: list[str] = []
    for plan in plans:
        in_name = [plan.run.entities.get(cross, "")] * len(plan.labels)
        contexts += in_name if plan.contexts is None else plan.contexts.tolist()
    return spell_contexts(contexts, cross)


def _lag_rows(plans: Sequence[RunPlan]) -> Array:
    """Return the (lags, volumes) rows of the joined runs that go with each label."""
    parts = spans(len(plan.rows) for plan in plans)
    return np.hstack(
        [
            part.start + np.searchsorted(plan.rows, list(plan.lags.values()))
            for plan, part in zip(plans, parts, strict=True)
        ]
    )


def _cautions(plans: Sequence[RunPlan], origin: Origin, options: SampleOptions) -> Iterator[str]:
    tasks = {plan.run.entities.get("task") for plan in plans}
    if origin == "time points" and len(tasks) > 1:
        yield (
            f"The runs are of several tasks ({name_some(sorted(map(str, tasks)))}), but time-point "
            "classes assume that all show the same stimulus."
        )
    if options.clean and not plans[0].run.confounds_file:
        yield "No confounds files were given, so head motion was not regressed out."
    if any(len(set(plan.labels)) == 1 for plan in plans):
        if origin == "betas":
            yield "Some runs hold one class only, which there cannot be told from the run."
        elif options.clean:
            yield (
                "Some runs hold one class only. Cleaning removes a run's mean, and with it much of "
                "what tells that class from the others."
            )
