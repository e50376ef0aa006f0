"""How a model carries over to another sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nipype_power.methods.arrays import Array
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.connectome.model import fit_plan
from nipype_power.methods.connectome.trials import Trial
from nipype_power.methods.connectome.validation import METRICS, measure, metric_p_values
from nipype_power.methods.resampling import Draws


def score_new_sample(
    predicted: Array, behavior: Array, confounds: Confounds, orders: Draws
) -> tuple[Array, Array]:
    """Return the (4,) metrics of a finished model's predictions, and their p.

    The confounds are fitted in the new sample, to the score and to the predictions.
    """
    observed, adjusted = less_slopes(behavior, confounds), less_slopes(predicted, confounds)
    null = [np.empty((0, len(METRICS)))]
    for order in orders.blocks():
        null.append(measure(less_slopes(observed[order.T], confounds), adjusted[:, None]))
    metrics = measure(observed, adjusted)
    return metrics, metric_p_values(metrics, np.vstack(null))


def less_slopes(values: Array, confounds: Confounds) -> Array:
    """Remove confounds from (rows, ...) values and keep their mean."""
    return confounds.remove(values) + values.mean(axis=0)


@dataclass(frozen=True, kw_only=True)
class TransferTrial(Trial):
    """Train on a bootstrap draw of one sample, and predict another.

    Predictions are moved to the mean and SD of the other sample's scores, which borrows those two
    numbers from it. Confounds are removed within each sample.

    Attributes
    ----------
    counts : (participants,) array of int
        How often each row trains the model.
    target : (participants,) array of bool
    """

    counts: Array
    target: Array

    def run(self, parts: Sequence[slice | None], num_threads: int) -> Iterator[Array]:  # noqa: D102
        rows, confounds = np.repeat(np.arange(len(self.counts)), self.counts), self.plan.removed
        source = less_slopes(self.plan.score[rows], confounds[rows])
        observed = less_slopes(self.plan.score[self.target], confounds[self.target])
        metrics = []
        for edges in self.scans():
            predicted = fit_plan(edges, self.plan, rows).predict(edges[self.target])
            z = (less_slopes(predicted, confounds[self.target]) - source.mean()) / source.std()
            metrics.append(measure(observed, observed.mean() + observed.std() * z))
        yield np.mean(metrics, axis=0, keepdims=True)
