"""Permutation tests of the LVs and of their brain saliences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.confounds import orthonormal
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, no_progress, stage
from nipype_power.methods.pls.decomposition import Decomposition
from nipype_power.methods.pls.fwe_map import SalienceTest, Segment
from nipype_power.methods.pls.gram import Gram
from nipype_power.methods.pls.model import PLSModel, block_diagonal
from nipype_power.methods.resampling import Draws, blocks_together, permutation_p, split_together

_ROUNDING = 1e-7


@dataclass(frozen=True)
class Hypothesis:
    """That some combinations of the effects are 0, whatever the ``nuisance`` does.

    Attributes
    ----------
    model : PLSModel
    combinations : (combinations, effects) array
    nuisance : (prepared rows, columns) array
    rescaled : bool
        Whether the combinations are the effects themselves, to be scaled to length 1 anew.
    contrast : (combinations,) array, optional
        Takes the place of the strongest direction.
    equal_noise : bool
        Whether all participants are taken to be equally noisy, as permutations take them.
    """

    model: PLSModel
    combinations: Array
    nuisance: Array
    rescaled: bool = False
    contrast: Array | None = None
    equal_noise: bool = False

    @cached_property
    def _design(self) -> Array:
        return self.combinations @ self.model.design

    @cached_property
    def segments(self) -> list[Segment]:
        """The segments on which the design has weight."""
        scale, found = np.linalg.norm(self.nuisance, axis=0), []
        variances = self._design * self._times_noise(self._design)
        for rows in self.model.segments:
            if np.abs(self._design[:, rows]).max() > 1e-12 * np.abs(self._design).max():
                noise = np.sqrt(variances[:, rows].sum(axis=1, keepdims=True))
                basis = orthonormal(self.nuisance[rows], scale=scale)
                estimators = basis.T if self.equal_noise else self.model.weighted_fit(rows, basis)
                found.append(Segment(rows, basis, estimators, noise))
        return found

    def _times_noise(self, values: Array) -> Array:
        return values if self.equal_noise else self.model.times_noise(values)

    def null(self, relabeled: Array, gram: Gram, *, directions: bool) -> tuple[Array, Array | None]:
        """Return the statistic of (draws, effects, rows) designs, and each one's own weights.

        The nuisance is fitted again in each design (Freedman and Lane), which shortens it and
        moves weight between people. So it is stretched, in each segment by itself,
        until it collects as much noise as the real design, or the null would be too small.
        """
        moved = self.combinations @ relabeled
        designs = np.zeros_like(moved)
        for rows, basis, estimators, _ in self.segments:
            flat = moved[..., rows].reshape(-1, len(basis))
            designs[..., rows] = (flat - flat @ basis @ estimators).reshape(*moved.shape[:2], -1)
        weighted = self._times_noise(designs)
        for rows, _, _, noise in self.segments:
            variances = np.einsum("dcr,dcr->dc", designs[..., rows], weighted[..., rows])
            left = np.sqrt(np.maximum(variances, 0))[..., None]
            left[left < _ROUNDING * noise] = 0
            designs[..., rows] *= divide(noise, left)
        if self.rescaled and self.contrast is not None:
            designs += self.model.design - self._design
        products = gram.products(designs)
        if self.rescaled:
            factors = _unit_factors(products)
            products *= factors * factors.transpose(0, 2, 1)
            designs *= factors
        if self.contrast is not None:
            squares, weights = products @ self.contrast @ self.contrast, self.contrast @ designs
        elif directions:
            values, vectors = np.linalg.eigh(products)
            squares, weights = values[:, -1], (vectors[:, None, :, -1] @ designs)[:, 0]
        else:
            squares, weights = np.linalg.eigvalsh(products)[:, -1], None
        return np.sqrt(np.maximum(squares, 0)), weights


def _unit_factors(products: Array) -> Array:
    squares = np.diagonal(products, axis1=1, axis2=2)[..., None]
    return divide(1.0, np.sqrt(np.maximum(squares, 0)))


def _nuisance(model: PLSModel, tested: Array) -> Array:
    pairs = zip(model.blocks, model.rows, strict=True)
    return block_diagonal([block.nuisance(tested[:, rows].T) for block, rows in pairs])


def stepwise_hypotheses(
    model: PLSModel, found: Decomposition, factors: Array, *, keep_earlier: bool
) -> Iterator[Hypothesis]:
    """Yield for each LV that nothing is left once the earlier LVs are taken out.

    An LV is compared with the *first* LV of the relabeled remainder. Compared with the LV of its
    own rank, the strongest noise would pass as soon as an earlier LV is real.

    With ``keep_earlier``, only the brain scores of earlier LVs are taken out, and all effects stay
    in the null. Multiblock PLS needs that: its noise weighs as much as its effects, so an earlier
    LV is partly noise, and dropping its design saliences would leave too small a null.
    """
    n_effects, n_lvs = found.design_saliences.shape
    nuisance = _nuisance(model, model.design)
    yield Hypothesis(model, np.eye(n_effects), nuisance, rescaled=model.unit_effects)
    if n_lvs == 1:
        return
    scores = (model.brain @ found.brain_saliences.T.astype(model.brain.dtype)).astype(np.float64)
    # Under a large mean, what the scores add to the nuisance would count as rounding.
    scores -= nuisance @ (nuisance.T @ scores)
    combinations = np.linalg.svd(found.design_saliences)[0].T * factors
    combinations[:n_lvs] = found.design_saliences.T * factors
    lengths = np.linalg.norm(combinations @ model.design, axis=1)
    used = (lengths > 1e-12 * lengths.max()) | (np.arange(n_effects) < n_lvs)
    for lv in range(1, n_lvs):
        kept = combinations[used][0 if keep_earlier else lv :]
        yield Hypothesis(model, kept, np.hstack([nuisance, scores[:, :lv]]))


def contrast_hypotheses(model: PLSModel, contrasts: Array) -> Iterator[Hypothesis]:
    """Yield for each contrast that it is 0, whatever other effects there are."""
    for contrast in contrasts.T:
        if not model.unit_effects:
            nuisance = _nuisance(model, contrast[None] @ model.design)
            yield Hypothesis(model, contrast[None], nuisance)
            continue
        # The lengths of the cell means enter, so all of them that is not tested stays in place.
        combinations, task = np.eye(len(contrast)), model.effects[0]
        overlap = model.design[task] @ (contrast[task] @ model.design[task])
        combinations[task, task] = divide(
            np.outer(overlap, contrast[task]), overlap @ contrast[task]
        )
        nuisance = _nuisance(model, combinations @ model.design)
        yield Hypothesis(model, combinations, nuisance, True, contrast)


def permutation_tests(
    hypotheses: Iterable[Hypothesis],
    found: Decomposition,
    factors: Array,
    relabelings: Sequence[Draws],
    gram: Gram,
    *,
    fwe_map: bool,
    num_threads: int = 1,
    progress: Progress = no_progress,
    job: Job,
) -> tuple[Array, Array]:
    """Return the (LVs,) p values, and the (LVs, features) family-wise p values or NaN.

    Parameters
    ----------
    hypotheses : iterable of Hypothesis
        One an LV. They are tested in turn, since each holds its own model of all rows.
    found, factors
        The decomposition of `PLSModel.cross_block`, and its factors.
    relabelings : sequence of Draws
        Designs, for each block.
    gram : Gram
    fwe_map : bool
        Whether to find each permutation's largest salience, which takes a pass over all features.
    """
    n_lvs = len(found.singular_values)
    p_values, p_fwe = np.full(n_lvs, np.nan), np.full(found.scaled_saliences.shape, np.nan)
    for lv, hypothesis in enumerate(hypotheses if relabelings[0].count else ()):
        model, test = hypothesis.model, None
        if fwe_map:
            observed = (found.design_saliences.T * factors @ model.design)[lv]
            segments, equal_noise = hypothesis.segments, hypothesis.equal_noise
            test = SalienceTest(model, segments, observed, equal_noise=equal_noise)
        shown = stage(progress, lv / n_lvs, (lv + 1) / n_lvs)
        of_block = partial(_null, hypothesis, test, gram, num_threads)
        nulls = job.map(of_block, split_together(relabelings), shown)
        null = np.hstack([np.empty((3, 0), dtype=model.brain.dtype), *nulls])
        p_values[lv] = permutation_p(found.singular_values[lv], null[0])
        if test:
            p_fwe[lv] = test.p_values(found.scaled_saliences[lv], null[1:])
    return p_values, p_fwe


def _null(
    hypothesis: Hypothesis,
    test: SalienceTest | None,
    gram: Gram,
    num_threads: int,
    relabelings: Sequence[Draws],
) -> Array:
    """Return each relabeling's singular value and its two `SalienceTest.maxima`, as (3, draws)."""
    model, found = hypothesis.model, []
    for parts in blocks_together(relabelings, n_values=model.design.size):
        values, weights = hypothesis.null(block_diagonal(parts), gram, directions=bool(test))
        maxima = np.full((2, len(values)), np.nan)
        if test and weights is not None:
            maxima = test.maxima(weights, num_threads)
        found.append(np.vstack([values, maxima]).astype(model.brain.dtype))
    return np.hstack(found)


def rotated_p_values(
    model: PLSModel, found: Decomposition, designs: Sequence[Draws], gram: Gram
) -> Array:
    """Return the MATLAB toolbox's p values, which can be 0.

    Its Procrustes rotation comes to measuring each permutation along the observed design
    saliences. The observed LVs were free to choose theirs, so the test is too lenient.
    """
    saliences = found.design_saliences
    counts = np.zeros(saliences.shape[1])
    for relabeled in map(block_diagonal, blocks_together(designs, n_values=model.design.size)):
        products = gram.products(relabeled)
        if model.unit_effects:
            factors = _unit_factors(products)
            products *= factors * factors.transpose(0, 2, 1)
        squares = (products @ saliences * saliences).sum(axis=1)
        counts += (squares >= found.singular_values**2).sum(axis=0)
    return counts / (designs[0].count + 1) if designs[0].count else counts * np.nan
