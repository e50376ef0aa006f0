"""Searchlights beside nilearn, and global PCA-LDA beside scikit-learn.

Searchlight times are scaled to 1,000 centers from a part of a brain mask, border included. The peer
runs on eight of them, without building its neighborhoods, and must give the same accuracies. Its
time with permutations is that of one map for each. The group test is scaled up from three
participants, and the peer's global PCA-LDA from two of its eight folds.
"""

import time
import warnings
from collections.abc import Iterator
from functools import partial

import nibabel as nib
import numpy as np
from nilearn.datasets import load_fsaverage, load_mni152_brain_mask
from nilearn.decoding.searchlight import search_light
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from benchmarks.timing import Row, cpu_seconds
from nipype_power.methods.decoding import decode, searchlight
from nipype_power.methods.decoding.information import information_test
from nipype_power.methods.spatial.mesh import Mesh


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
N_PERMUTATIONS = {"8 runs × 150 classes": 19, "12 runs × 8 classes": 99}
_PEER_CENTERS = 8


def compare() -> Iterator[Row]:
    for design in DESIGNS:
        for shape in SHAPES:
            yield from compare_searchlights(design, shape)
        yield from compare_searchlights(design, "123-voxel sphere", N_PERMUTATIONS[design])
    yield compare_global()
    yield from compare_on_betas()
    yield from compare_surfaces()


def compare_searchlights(design: str, shape: str, n_permutations: int = 0) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    image = load_mni152_brain_mask(resolution=5)
    mask, (labels, runs) = image.get_fdata() > 0, DESIGNS[design]
    data = rng.standard_normal((len(labels), mask.sum()))
    data += 0.25 * rng.standard_normal((labels.max() + 1, mask.sum()))[labels]
    for classifier, estimator in PEERS.items():
        n_parts = (40 if classifier.endswith("lda") else 5) * (6 if n_permutations else 1)
        settings = {"mask": mask, "affine": image.affine, "classifier": classifier, **SHAPES[shape]}
        run = partial(searchlight, data, labels, runs, **settings)
        run(part=(0, 10_000))  # loads the kernels
        start = time.process_time()
        accuracy = run(part=(2, n_parts), n_permutations=n_permutations).accuracy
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


def _betas(n_features: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the data, labels and runs of 8 runs with 12 trials of two classes."""
    rng = np.random.default_rng(seed)
    labels = rng.permuted(np.tile([0, 1], (8, 6)), axis=1).ravel()
    data = rng.standard_normal((96, n_features)) + 0.1 * rng.normal(size=(2, n_features))[labels]
    return data, labels, np.repeat(np.arange(8), 12)


def compare_on_betas(n_people: int = 3) -> Iterator[Row]:
    """Time an SVM searchlight, and the group test of 20 participants."""
    mask = np.ones((10, 10, 10), dtype=bool)
    image, (data, labels, runs) = nib.Nifti1Image(1.0 * mask, np.eye(4)), _betas(1000, 0)
    geometry = {"mask": mask, "affine": image.affine, "radius_mm": 3}
    centers = np.arange(440, 460)
    members = sparse.lil_matrix(_neighborhoods(image, centers, radius_mm=3))
    wanted = np.isin(np.arange(1000), centers).reshape(mask.shape)

    def peer(estimator: BaseEstimator) -> np.ndarray:
        return search_light(data, labels, estimator, members, runs, cv=LeaveOneGroupOut(), n_jobs=1)

    svm = partial(searchlight, data, labels, runs, **geometry, centers=wanted, classifier="svm")
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(svm().accuracy[centers], peer(SVC(kernel="linear")), atol=1e-12)
        theirs = {
            name: 50 * cpu_seconds(partial(peer, estimator), repeats=1)
            for name, estimator in {"svm": SVC(kernel="linear"), **PEERS}.items()
            if name in ("svm", "gnb")
        }
    name = "nilearn `SearchLight`"
    yield Row(
        "Searchlight, svm, 96 betas, 1,000 centers", 50 * cpu_seconds(svm), name, theirs["svm"]
    )

    def one(seed: int) -> np.ndarray:
        settings = {"classifier": "gnb", "n_permutations": 100, "n_null_maps": 100}
        return searchlight(*_betas(1000, seed), **geometry, **settings).all_maps

    searchlight(data, labels, runs, **geometry, classifier="gnb")  # loads the kernels
    start = time.process_time()
    maps = [one(seed) for seed in range(n_people)]
    each = (time.process_time() - start) / n_people
    test = cpu_seconds(lambda: information_test((maps * 20)[:20], 0.5), repeats=1)
    task = "Group test, gnb, 20 participants × 96 betas, 100 permutations, 1,000 centers"
    yield Row(task, 20 * each + test, name, 20 * 101 * theirs["gnb"])


def compare_surfaces() -> Iterator[Row]:
    """Time discs on fsaverage5 beside spheres of as many voxels, for 1,000 centers."""
    pial = load_fsaverage("fsaverage5")["pial"].parts["left"]
    near = Mesh.of([pial.coordinates], pial.faces).neighbors_within(15.7)
    discs = {
        "neighborhoods": np.split(near.indices, near.indptr[1:-1]),
        "coordinates": pial.coordinates,
    }
    spheres = {"mask": np.ones((22, 22, 24)), "affine": np.eye(4), "radius_mm": 3}
    for classifier, n_parts in {"gnb": 2, "lda": 20, "pca-lda": 40}.items():
        seconds, sizes = [], []
        for geometry, n_features in ((discs, near.shape[0]), (spheres, spheres["mask"].size)):
            run = partial(searchlight, *_betas(n_features, 0), **geometry, classifier=classifier)
            run(part=(0, 10_000))  # loads the kernels
            start = time.process_time()
            found = run(part=(1, n_parts))
            seconds.append(1000 * (time.process_time() - start) / found.computed.sum())
            sizes.append(found.n_voxels[found.computed].mean())
        task = f"Searchlight, {classifier}, 96 betas, 1,000 discs of {sizes[0]:.0f} vertices"
        yield Row(task, seconds[0], f"our spheres of {sizes[1]:.0f} voxels", seconds[1])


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

    def two_folds() -> None:
        fits = (pipeline.fit(data[runs != run], labels[runs != run]) for run in (0, 1))
        found["theirs"] = [fit.predict(data[runs == run]) for run, fit in enumerate(fits)]

    row = Row(
        "PCA-LDA, 16,384 of 100,000 voxels, 8 runs × 150 classes",
        cpu_seconds(lambda: found.update(ours=ours().predictions), repeats=1),
        "scikit-learn, exact PCA",
        4 * cpu_seconds(two_folds, repeats=1),
    )
    np.testing.assert_array_equal(found["ours"][runs < 2], np.concatenate(found["theirs"]))
    return row
