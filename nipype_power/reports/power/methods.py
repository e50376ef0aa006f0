"""The methods paragraph of a power analysis."""

from nipype_power.io.power.plan import StudyPlan
from nipype_power.methods.power.held_out import (
    N_FOLDS,
    N_REPEATS,
    NAMED_CONFIDENCE,
    SELECTED_CONFIDENCE,
)
from nipype_power.methods.power.studies import RELABELINGS_PER_STUDY
from nipype_power.reports.power.phrases import (
    describe_curved_confounds,
    describe_detection,
    describe_noise,
    describe_test,
)
from nipype_power.reports.references import SOFTWARE
from nipype_power.reports.study import controlling_for
from nipype_power.reports.wording import listing, percent, sentences


def methods_paragraph(plan: StudyPlan) -> str:
    """Return the paragraph for a paper."""
    if not plan.stated:
        effects = _pilot_effects(plan)
    elif plan.stated.peak:
        effects = (
            f"The effect size was the one-sided {percent(SELECTED_CONFIDENCE)} lower bound from "
            "the distribution of the highest t in the ball, given that it passed the published "
            "threshold."
        )
    else:
        effects = "The effect size was taken as known."
    return sentences(
        f"Power was the probability to detect {describe_detection(plan)}, in the effect's true "
        f"direction, by {describe_test(plan, cited=True)}.",
        _computation(plan),
        effects,
        "It was taken as even throughout the ball." if plan.stated and plan.voxelwise else "",
        SOFTWARE,
    )


def _computation(plan: StudyPlan) -> str:
    options = plan.options
    if options.region_mean:
        correction = ", with Bonferroni's correction" if len(plan.regions) > 1 else ""
        return f"It came from the noncentral distribution{correction}."
    if not plan.voxelwise:
        return (
            f"We simulated {options.n_studies:,} studies at each of several sample sizes, "
            f"assuming that {describe_noise(plan)}. The studies of one size pooled "
            f"{RELABELINGS_PER_STUDY} sign flips each for their thresholds. The probit of power "
            "was smoothed by local linear regression on the square root of n."
        )
    engine = f"from {options.n_draws:,} simulated studies on the voxel lattice"
    if options.engine == "closed-form":
        engine = (
            f"by non-central random field theory, with an offset of {options.df_offset:g} degrees "
            "of freedom"
        )
    return (
        f"It was computed {engine} (after Hayasaka et al., 2007), assuming that "
        f"{describe_noise(plan)}. The threshold was the lower of the random-field and Bonferroni "
        "thresholds."
    )


def _pilot_effects(plan: StudyPlan) -> str:
    study = plan.evidence.study
    said = [
        f"Effect sizes came from {'the images' if study else 'the statistic map'} of a pilot of "
        f"{plan.evidence.n_participants} other participants"
        f"{controlling_for(study) if study else ''}.",
        describe_curved_confounds(plan),
    ]
    if not plan.is_lower_bound:
        return sentences(*said, "The ball's mean statistic was taken as the truth.")
    if not study:
        said.append("Simulated noise stood in for the participants' residuals.")
    elif not plan.options.region_mean:
        said.append(
            "Participants were weighted by the inverse of their residual variance over the mask."
        )
    if not plan.is_preselected:
        said.append(_selection(plan))
    if plan.regions:
        said.append(
            f"Each region had the {percent(NAMED_CONFIDENCE)} lower bound of its own mean effect."
        )
    return sentences(*said)


def _selection(plan: StudyPlan) -> str:
    study = plan.evidence.study
    families = study.design.names("family") if study else []
    varied = ", which varied within the ball as in the pilot" if plan.is_uneven else ""
    return sentences(
        f"In {N_REPEATS} repeats of {N_FOLDS}-fold cross-validation, computed from "
        f"{'jackknife influence values' if study else 'that noise'}, the place with the largest "
        "mean effect was selected in the training folds, and its effect was read in the held-out "
        "fold.",
        f"Families ({listing(families)}) stayed in one fold; the planned sample is unrelated."
        if families
        else "",
        f"Power was computed for the one-sided {percent(SELECTED_CONFIDENCE)} lower bound of the "
        f"held-out effect{varied}.",
    )
