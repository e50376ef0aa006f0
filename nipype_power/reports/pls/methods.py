"""The methods paragraph of a PLS report."""

from collections.abc import Sequence

from nipype_power.io.study import Study
from nipype_power.methods.pls import PLSResult
from nipype_power.options import BehaviorPLSOptions, MultiblockPLSOptions, TaskPLSOptions
from nipype_power.options.pls import AssociationOptions, PLSOptions
from nipype_power.reports.design import describe_cells, describe_contrasts
from nipype_power.reports.inference import describe_curves, describe_relabeling
from nipype_power.reports.peaks import describe_names
from nipype_power.reports.references import SOFTWARE
from nipype_power.reports.study import controlling_for, describe_sample
from nipype_power.reports.wording import count, listing, sentences


def describe_methods(
    study: Study,
    result: PLSResult,
    contrasts: Sequence[str],
    options: PLSOptions,
    *,
    supplied: bool,
) -> str:
    """Describe what ran; ``supplied`` tells whether the user gave the permutations."""
    parts = [
        describe_sample(study),
        describe_cells(study),
        _analysis(study, contrasts, options),
        describe_curves(study, result.curved),
    ]
    if options.n_permutations:
        parts.append(_tests(study, contrasts, options, supplied=supplied))
    if options.n_bootstraps:
        parts.append(
            f"Saliences were divided by their standard errors over {options.n_bootstraps:,} "
            f"bootstrap draws of {'families' if study.design.names('family') else 'participants'} "
            "to give bootstrap ratios."
        )
    if isinstance(options, BehaviorPLSOptions) and options.n_folds:
        parts.append(_cross_validation(study, options.n_folds))
    if options.n_splits:
        parts.append(
            f"Reliability is the mean over {count(options.n_splits, 'split')} into halves."
        )
    return sentences(*parts, describe_names(study.space), SOFTWARE)


def n_independent(study: Study) -> int:
    """Return the number of families or, if none were named, of participants."""
    families = study.design.labels("family")
    return len(study.participants if families is None else set(families.tolist()))


def _analysis(study: Study, contrasts: Sequence[str], options: PLSOptions) -> str:
    unit, name, blocks = study.space.unit, "behavior", []
    if isinstance(options, TaskPLSOptions):
        name = "multiblock" if isinstance(options, MultiblockPLSOptions) else "task"
        blocks.append("the cell means" + ("" if contrasts else f" ({options.centering} centering)"))
    if isinstance(options, AssociationOptions):
        chosen = options.behavior_conditions if isinstance(options, MultiblockPLSOptions) else ()
        where = " in each cell" if describe_cells(study) else ""
        blocks.append(
            f"the {options.association}s of {listing(study.design.names('behavior'))} with each "
            f"{unit}{f' in {listing(chosen)}' if chosen else where}"
        )
    subject = "partial least squares (McIntosh & Lobaugh, 2004)"
    if contrasts:
        subject = f"Non-rotated {name} {subject} applied {describe_contrasts(contrasts)} to"
    else:
        subject = f"{name.capitalize()} {subject} decomposed"
    return f"{subject} {' and '.join(blocks)}{controlling_for(study)}."


def _tests(study: Study, contrasts: Sequence[str], options: PLSOptions, *, supplied: bool) -> str:
    null = _null(study, options, supplied=supplied)
    if options.lv_test == "rotated":
        shuffles = count(options.n_permutations, "permutation")
        origin = "that we supplied" if supplied else "of the rows"
        parts = [f"Latent variables were tested by {shuffles} {origin}, with Procrustes rotation."]
    else:
        stepwise = "" if contrasts else ", each with the earlier ones taken out,"
        parts = [
            f"Latent variables were tested at {options.alpha:g}{stepwise} against the unrotated "
            "singular values of relabeled data.",
            null,
        ]
    if options.fwe_map:
        parts.append(
            f"Family-wise error across the {study.space.unit}s of each latent variable was "
            "controlled by the largest standardized salience of each relabeling's own "
            "decomposition (Nichols & Holmes, 2002)."
        )
        if null not in parts:
            parts.append(null)
    if controlling_for(study):
        parts.append("Confounds were refitted in each relabeling.")
    return sentences(*parts)


def _null(study: Study, options: PLSOptions, *, supplied: bool) -> str:
    n_relabelings = options.n_permutations
    if supplied:
        return f"The null came from {count(n_relabelings, 'permutation')} that we supplied."
    if options.relabeling != "permute" or not isinstance(options, AssociationOptions):
        return describe_relabeling(study, "sign-flip", n_relabelings)
    permuted = describe_relabeling(study, "permute", n_relabelings)
    if isinstance(options, TaskPLSOptions):
        return f"{permuted} For the cell means, the signs of participants were flipped instead."
    return permuted


def _cross_validation(study: Study, n_folds: int) -> str:
    whole = " of whole families" if study.design.names("family") else ""
    refitted = (
        "confounds, scaling and saliences" if controlling_for(study) else "scaling and saliences"
    )
    return (
        "The correlation of brain and behavior scores was cross-validated in "
        f"{min(n_folds, n_independent(study))} folds{whole}, with the {refitted} fitted on each "
        "training set, and each fold's scores standardized by those of its training set."
    )
