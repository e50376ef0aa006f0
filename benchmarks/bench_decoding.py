"""Searchlights beside nilearn, and global PCA-LDA beside scikit-learn.

Searchlight times are for 1,000 centers drawn from all over a brain mask, border included. The peer
runs on a few of them, without building its neighborhoods, and must give the same accuracies. Its
time with permutations is that of one map for each.
"""

import time
import warnings
from collections.abc import Iterator
from functools import partial

import nibabel as nib
import numpy as np
from nilearn.datasets import load_mni152_brain_mask
from nilearn.decoding.searchlight import search_light
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from benchmarks.timing import Row, cpu_seconds
from nipype_power.methods.decoding import decode, searchlight


class PlainNearestMean(ClassifierMixin, BaseEstimator):
    """Nearest mean by correlation, which scikit-learn lacks."""

    def fit(self, values: np.ndarray, labels: np.ndarray) -> "PlainNearestMean":
        """Store the standardized class means."""
        self.classes_ = np.unique(labels)
        means = np.array([values[labels == label].mean(axis=0) for label in self.classes_])
        means -= means.mean(axis=1, keepdims=True)
        self.means_ = means / np.linalg.norm(means, axis=1, keepdims=True)
        return self

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Return the class whose mean correlates best."""
        return self.classes_[(values @ self.means_.T).argmax(axis=1)]


class CappedPCA(PCA):
    """A PCA that also takes the small neighborhoods at the border."""

    def fit_transform(self, values: np.ndarray, y: object = None) -> np.ndarray:
        """Keep at most as many components as there are voxels."""
        self.n_components = min(self.n_components, values.shape[1])
        return super().fit_transform(values)


PEERS = {
    "gnb": GaussianNB(),
    "nmc": PlainNearestMean(),
    "lda": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1),
    "pca-lda": make_pipeline(
        CappedPCA(64, svd_solver="covariance_eigh"), LinearDiscriminantAnalysis()
    ),
}
DESIGNS = {
    "8 runs × 150 classes": (np.tile(np.arange(150), 8), np.repeat(np.arange(8), 150)),
    "12 runs × 8 classes": (np.tile(np.arange(72) // 9, 12), np.repeat(np.arange(12), 72)),
}
SHAPES = {
    "123-voxel sphere": {"radius_mm": 15},
    "5×5×5 cube": {"cube_voxels": 5},
    "7×7×7 cube": {"cube_voxels": 7},
}
_PEER_CENTERS = 6


def compare() -> Iterator[Row]:
    for design in DESIGNS:
        for shape in SHAPES:
            yield from compare_searchlights(design, shape)
        yield from compare_searchlights(design, "123-voxel sphere", n_permutations=99)
    yield compare_global()


def compare_searchlights(design: str, shape: str, n_permutations: int = 0) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    image = load_mni152_brain_mask(resolution=5)
    mask, (labels, runs) = image.get_fdata() > 0, DESIGNS[design]
    data = rng.standard_normal((len(labels), mask.sum()))
    data += 0.25 * rng.standard_normal((labels.max() + 1, mask.sum()))[labels]
    for classifier, estimator in PEERS.items():
        share = (40 if classifier.endswith("lda") else 5) * (6 if n_permutations else 1)
        settings = {"mask": mask, "affine": image.affine, "classifier": classifier, **SHAPES[shape]}
        run = partial(searchlight, data, labels, runs, **settings)
        run(part=(0, 10_000))  # loads the kernels
        start = time.process_time()
        accuracy = run(part=(2, share), n_permutations=n_permutations).accuracy
        seconds = time.process_time() - start
        done = np.flatnonzero(np.isfinite(accuracy))
        centers = done[np.linspace(0, len(done) - 1, _PEER_CENTERS + 2).astype(int)[1:-1]]
        members = sparse.lil_matrix(_neighborhoods(image, centers, **SHAPES[shape]))
        peer = partial(search_light, data, labels, estimator, groups=runs, cv=LeaveOneGroupOut())
        with warnings.catch_warnings(action="ignore"):
            peer(members[:1], n_jobs=1)
            start = time.process_time()
            theirs = peer(members, n_jobs=1)
        peer_seconds = (time.process_time() - start) * (1 + n_permutations)
        np.testing.assert_allclose(accuracy[centers], theirs, atol=1e-12)
        tested = f", {n_permutations} permutations" if n_permutations else ""
        yield Row(
            f"Searchlight, {classifier}, {design}, {shape}{tested}, 1,000 centers",
            1000 * seconds / len(done),
            "nilearn `SearchLight`",
            1000 * peer_seconds / len(centers),
        )


def _neighborhoods(
    image: nib.Nifti1Image, centers: np.ndarray, radius_mm: float = 0, cube_voxels: int = 0
) -> np.ndarray:
    positions = np.argwhere(image.get_fdata() > 0)
    steps = positions - positions[centers, None]
    if cube_voxels:
        return np.abs(steps).max(axis=2) <= cube_voxels // 2
    return np.linalg.norm(steps @ image.affine[:3, :3].T, axis=2) <= radius_mm


def compare_global() -> Row:
    rng = np.random.default_rng(0)
    labels, runs = DESIGNS["8 runs × 150 classes"]
    data = rng.standard_normal((len(labels), 100_000))
    data[:, :10_000] += 0.3 * rng.standard_normal((150, 10_000))[labels]
    ours = partial(decode, data, labels, runs, n_voxels=16_384, n_permutations=0)
    pipeline = make_pipeline(
        SelectKBest(k=16_384), PCA(64, svd_solver="full"), LinearDiscriminantAnalysis()
    )
    found = {}
    theirs = partial(cross_val_predict, pipeline, data, labels, groups=runs, cv=LeaveOneGroupOut())
    row = Row(
        "PCA-LDA, 16,384 of 100,000 voxels, 8 runs × 150 classes",
        cpu_seconds(lambda: found.update(ours=ours().predictions), repeats=1),
        "scikit-learn, exact PCA",
        cpu_seconds(lambda: found.update(theirs=theirs()), repeats=1),
    )
    np.testing.assert_array_equal(found["ours"], found["theirs"])
    return row
