"""The methods paragraph of a connectome prediction."""

from collections.abc import Sequence

import numpy as np

from nipype_power.io.connectome.sample import Connectomes
from nipype_power.methods.connectome.prediction import PredictionResult
from nipype_power.methods.connectome.several import Prediction
from nipype_power.options.connectome import PredictionOptions
from nipype_power.reports.inference import describe_curves, describe_relabeling
from nipype_power.reports.prediction.classes import describe_weights
from nipype_power.reports.prediction.connectivity import describe_connectivity, describe_states
from nipype_power.reports.references import SOFTWARE
from nipype_power.reports.wording import count, listing, sentences


def removed_columns(sample: Connectomes, options: PredictionOptions) -> list[str]:
    """Return the columns that the training sets fitted as confounds."""
    sites = [] if options.cv == "site" else sample.design.names("site")
    return sample.design.names("confounds") + sites


def describe_folds(
    sample: Connectomes, options: PredictionOptions, result: PredictionResult
) -> str:
    """Name the kind of cross-validation."""
    folds = f"{len(np.unique(result.folds[0]))}-fold cross-validation"
    left_out = "family" if sample.design.names("family") else "participant"
    return {
        "kfold": folds,
        "stratified": f"{folds} stratified on the score",
        "leave-one-out": f"leave-one-{left_out}-out cross-validation",
        "site": f"{folds} with whole sites held out",
    }[options.cv] + (f", repeated {options.n_repeats} times" if options.n_repeats > 1 else "")


def prediction_methods(
    sample: Connectomes,
    options: PredictionOptions,
    predictions: Sequence[Prediction],
    curved: Sequence[int],
) -> str:
    """Write the paragraph from the settings that were used."""
    result, n_targets = predictions[0].result, len(predictions)
    analyses = {name for each in predictions for name in each.tables}
    are_classes = [bool(each.result.classification) for each in predictions]
    test, corrected = "", ""
    if len(result.null):
        corrected = ", with p corrected by the relabelings' maximum (Nichols & Holmes, 2002)"
        test = sentences(
            describe_relabeling(sample, result.relabeling, len(result.null)),
            "The whole procedure was run again on each relabeled score, for a one-sided p.",
        )
    if test and n_targets > 1:
        test += (
            f" It was corrected over the {n_targets} predictions by the relabelings' largest "
            "standardized statistic (Nichols & Holmes, 2002)."
        )
    further = {
        "states": describe_states(sample),
        "learning_curve": "For the learning curve, each training set was cut at random, "
        f"{count(options.n_draws, 'time')} for each size.",
        "forecast": "Accuracy in larger samples was forecast as the posterior median of "
        "saturating curves through these points.",
        "selection": "The model was fitted again to the edges within each network, between each "
        f"pair, and without each network{corrected}.",
        "robustness": f"Each robustness check was repeated {options.n_robustness_draws} times.",
    }
    return sentences(
        describe_connectivity(sample),
        f"We predicted {listing(sample.design.names('behavior'))} by {_model(options)}",
        f"Accuracy came from {describe_folds(sample, options, result)}.",
        *(f"Folds kept families ({name}) whole." for name in sample.design.names("family")),
        "" if all(are_classes) else _correlation(options),
        _classes(sample) if any(are_classes) else "",
        _confounds(sample, options),
        describe_curves(sample, curved),
        test,
        *(text for analysis, text in further.items() if analysis in analyses),
        SOFTWARE,
    )


def _model(options: PredictionOptions) -> str:
    if options.model == "ridge":
        return (
            "ridge regression on the standardized edges, tuned by leave-one-out in each "
            "training set."
        )
    if options.model == "cpm":
        is_combined = options.edge_signs == "combined"
        signs = "positive and of the negative" if is_combined else options.edge_signs
        return (
            "connectome-based predictive modeling (Shen et al., 2017): a regression on the sum of "
            f"the {signs} edges whose {options.correlation.capitalize()} correlation with the "
            f"score had p < {options.p_threshold:g} in the training set."
        )
    cmep = (
        "covariance maximizing eigenvector-based prediction (CMEP; Wehrheim et al., 2023), with "
        "the elastic net tuned in 5 inner folds."
    )
    if options.variant == "published":
        return cmep
    return (
        f"{cmep} Unlike in the original, the score was standardized and the eigenvectors were "
        "refitted in each inner fold."
    )


def _classes(sample: Connectomes) -> str:
    return sentences(
        "The model was fitted to the indicator of a class. Each fold's predictions, standardized "
        "by their mean and SD in its training set, were the decision values. Its threshold lay "
        "halfway between the classes' mean decision values in the other folds.",
        describe_weights(sample.design),
        "The 95% intervals allow for the dependence between folds.",
    )


def _correlation(options: PredictionOptions) -> str:
    if options.pool_folds:
        return "The folds' predictions were pooled and correlated with the scores."
    within = ", within sites" if options.cv == "site" else ""
    return (
        "Each fold's predictions were standardized by their mean and SD in its training set, and "
        f"correlated with the scores' deviations from that set's mean{within}. The 95% interval "
        "of r allows for the dependence between folds."
    )


def _confounds(sample: Connectomes, options: PredictionOptions) -> str:
    if not (names := listing(removed_columns(sample, options))):
        return ""
    where = {
        "both": "from the edges and the score",
        "selection": "in the selection of edges only",
        "regression": "from the summed edges and the score",
    }[options.confounds_in if options.model == "cpm" else "both"]
    return f"We removed {names} {where}, with slopes from the training set."
