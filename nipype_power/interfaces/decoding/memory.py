"""The memory that decoding takes, estimated from the layout and the headers.

The factors count the arrays of each size that are alive at once.
``python -m benchmarks.memory.decoding`` compares the estimates with measured peaks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nipype_power.io.decoding.samples import SampleLayout, SampleSource
from nipype_power.io.decoding.variants import Variant, count_null_maps
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.io.work_files import load_work
from nipype_power.methods.decoding.classifiers import AFTER_PCA, MOST_ROWS_FOR_KERNEL
from nipype_power.methods.decoding.held_out import MAX_SHARED_SCORES, SETS_RANKED_AT_ONCE
from nipype_power.methods.decoding.lags import LARGEST_EXACT_PCA
from nipype_power.methods.decoding.local.scoring import tile_shape
from nipype_power.options.decoding import DecodingOptions, SearchlightOptions

_SINGLE, _DOUBLE = 4 / 2**30, 8 / 2**30  # GB of one value
_HEMISPHERE_MM2 = 100_000
_TEST_GB = 1500 / 2**30  # for each center and thread: a block of null maps, with their clusters


def samples_gb(source: SampleSource) -> float:
    """Return the memory to read the acquisitions and hold them, each also at one lag."""
    layout, n_features = source.layouts["first"], source.count_features()
    held = len(source.acquisitions) * (source.size_gb() + _lag_copy_gb(layout, n_features))
    return held + max(source.reading_gb(), _lag_choice_gb(layout, n_features))


def _lag_choice_gb(layout: SampleLayout, n_features: int) -> float:
    if layout.n_rows > LARGEST_EXACT_PCA:
        n_features = min(n_features, LARGEST_EXACT_PCA)
    return _pca_gb(layout.n_rows, n_features, 1) if layout.lag_seconds else 0.0


def _lag_copy_gb(layout: SampleLayout, n_features: int) -> float:
    """Return the size of the labelled volumes at one lag; with a single lag, they are no copy."""
    return _SINGLE * len(layout.labels) * n_features if layout.lag_seconds else 0.0


def classification_gb(
    source: SampleSource, options: DecodingOptions, num_threads: int, largest_region: int
) -> float:
    """Return the peak of `LDAClassification`: the data that it holds, and its largest step."""
    layout, n_features, size = source.layouts["first"], source.count_features(), source.size_gb()
    n_volumes, at_one_lag = len(layout.labels), _lag_copy_gb(layout, n_features)
    n_acquisitions = len(source.acquisitions)
    held = n_acquisitions * (size + at_one_lag)
    if options.sweep_fwhm or "control" in source.layouts:
        held += size + at_one_lag
        reading = source.reading_gb()
    else:
        # A sweep keeps its copy at one lag, and the classification that follows makes another.
        held += at_one_lag if options.sweeps or n_acquisitions > 1 else 0
        reading = source.reading_gb() - at_one_lag

    counts = [count or n_features for count in (options.n_voxels, *options.sweep_voxels)]
    n_kept = min(max(counts), n_features)
    fits = max(
        _fits_gb(name, layout, n_kept, options.n_components, num_threads)
        for name in (options.classifier, *options.sweep_classifiers)
    )
    if n_in_region := min(largest_region, n_features):
        # A thread takes a region's rows, and those at one lag, before it fits the folds.
        taken = num_threads * _SINGLE * (layout.n_rows + n_volumes) * n_in_region
        by_sums = num_threads * 3 * _DOUBLE * n_volumes * n_in_region
        in_regions = _fits_gb(options.classifier, layout, n_in_region, 0, num_threads)
        fits = max(fits, taken + max(by_sums, in_regions))
    selection = 2 * _DOUBLE * n_features * min(len(layout.units), SETS_RANKED_AT_ONCE)
    # Sign flips take a mirrored copy and one for each thread; confounds take one for the maps.
    n_copies = 1 if layout.confound_names else 0
    if options.n_permutations and not layout.scheme.labels_vary_within(layout.runs):
        n_copies = 1 + min(num_threads, options.n_permutations)
    null = 4 * _DOUBLE * options.n_permutations * n_volumes
    cross_validation = max(fits, selection) + n_copies * _SINGLE * n_volumes * n_features + null

    n_maps = max(layout.scheme.n_classes, min(options.n_components, n_volumes))
    maps = 3 * _SINGLE * n_maps * n_features + _pca_gb(n_volumes, n_features, num_threads)
    return held + max(reading, _lag_choice_gb(layout, n_features), cross_validation, maps)


def _fits_gb(
    classifier: str, layout: SampleLayout, n_features: int, n_components: int, num_threads: int
) -> float:
    """Return the memory of fitting the folds, one on each thread."""
    n_volumes, scheme = len(layout.labels), layout.scheme
    values = _DOUBLE * n_volumes * n_features
    n_tested = int(np.sum(~scheme.training, axis=1).max())
    n_inputs = min(n_components, n_features) if classifier in AFTER_PCA else n_features
    # The scores of the tested volumes, and each class's sums and means
    of_a_fold = _DOUBLE * scheme.n_classes * (3 * n_tested + 4 * n_inputs)
    if classifier in AFTER_PCA:
        n_scores = len(scheme.training) * n_volumes * min(n_components, n_features)
        shared = _DOUBLE * n_scores if n_scores <= MAX_SHARED_SCORES else 0
        if n_features > n_volumes and not layout.confound_names:
            # Products between volumes, for the sets at hand and for the next
            return shared + (9 + 4 * num_threads) * _DOUBLE * n_volumes**2
        return shared + num_threads * (of_a_fold + _pca_gb(n_volumes, n_features, 1, whole=True))
    if classifier.endswith("lda"):
        of_a_fold += 3 * _DOUBLE * min(n_volumes, n_features) ** 2
    if classifier == "svm":
        n_pairs = scheme.n_classes * (scheme.n_classes - 1) / 2
        kernel = 2 * min(n_volumes, MOST_ROWS_FOR_KERNEL) ** 2
        of_a_fold += _DOUBLE * (kernel + n_pairs * (4 * n_volumes + n_features))
    n_copies = {"nmc": 2, "svm": 2, "logistic": 2, "nnc": 5}.get(classifier, 4)
    return num_threads * (of_a_fold + max(n_copies, 4 * bool(layout.confound_names)) * values)


def _pca_gb(n_volumes: int, n_features: int, num_threads: int, *, whole: bool = False) -> float:
    """Return the memory of one PCA. Wide values go in blocks, unless it takes them ``whole``."""
    products = _DOUBLE * min(n_volumes, n_features) ** 2
    if whole or n_features <= n_volumes:
        return 3 * _DOUBLE * n_volumes * n_features + 3 * products
    return (4 + 2 * num_threads) * products


@dataclass(frozen=True)
class SearchlightSize:
    """What the memory of one participant's searchlight depends on.

    Attributes
    ----------
    layouts : sequence of SampleLayout
        Of each acquisition.
    space : Space
        Only its grid or its number of vertices counts.
    n_features : int
    variants : sequence of Variant
    options : SearchlightOptions
    """

    layouts: Sequence[SampleLayout]
    space: Space
    n_features: int
    variants: Sequence[Variant]
    options: SearchlightOptions

    def block_gb(self, num_threads: int) -> float:
        """Return the peak while centers are computed, a tile on each thread."""
        series = _SINGLE * self.n_features * max(layout.n_rows for layout in self.layouts)
        at_one_lag = max(_lag_copy_gb(layout, self.n_features) for layout in self.layouts)
        tiles = num_threads * max(map(self._tile_gb, self.variants))
        return series + max(at_one_lag, self._lag_choice_gb(), tiles + 2 * self._maps_gb())

    def summary_gb(self) -> float:
        """Return the peak while the blocks are joined, tested and described."""
        data = sum(
            _SINGLE * self.n_features * layout.n_rows + _lag_copy_gb(layout, self.n_features)
            for layout in self.layouts
        )
        if not isinstance(self.space, VolumeSpace):
            data = 0  # only a volume's smoothness and components are described
        test = 0 if self.options.inference == "voxel" else _TEST_GB * self.n_features
        return data + 4 * self._maps_gb() + max(self._lag_choice_gb(), test)

    def _lag_choice_gb(self) -> float:
        return max(_lag_choice_gb(layout, self.n_features) for layout in self.layouts)

    def _maps_gb(self) -> float:
        n_folds = len(self.layouts[0].scheme.training)
        of_variants = _DOUBLE * len(self.variants) * (n_folds + 2)
        return self.n_features * (of_variants + _SINGLE * count_null_maps(self.options))

    def _tile_gb(self, variant: Variant) -> float:
        layout = max(self.layouts, key=lambda own: len(own.labels))
        n_volumes, classifier = len(layout.labels), self.options.classifier
        if isinstance(self.space, VolumeSpace):
            size = len(variant.offsets(self.space.grid))
        else:
            disc_mm2 = math.pi * (variant.radius_mm or 0) ** 2
            size = math.ceil(self.space.n_features * disc_mm2 / _HEMISPHERE_MM2)
        shape = tile_shape(self.options, size, n_volumes)
        n_voxels = min(self.n_features, math.prod(n + size ** (1 / 3) for n in shape))
        n_templates = n_volumes if classifier == "nnc" else layout.scheme.n_classes
        n_tested = n_volumes / len(layout.scheme.training)
        n_labelings = 1 + (self.options.n_permutations or 0)
        n_values = 4.0 * n_volumes * (n_voxels + n_labelings)
        n_values += math.prod(shape) * (10 * n_templates + 4 * n_tested)
        if classifier.endswith("lda"):
            n_values += 2 * min(n_voxels, 2000) ** 2 + 2 * math.prod(shape) * n_labelings * n_tested
        return _DOUBLE * n_values


def group_test_gb(maps_files: Sequence[str], num_threads: int) -> float:
    """Return the peak of the test of several participants' maps, from their work files."""
    if len(maps_files) < 2:
        return 0.0
    n_centers = load_work(maps_files[0], mapped=True).space.n_features
    # The maps as they were read, and stacked; each participant's own p at each center
    maps = 2 * sum(Path(path).stat().st_size for path in maps_files) / 2**30
    return maps + n_centers * (5 * _DOUBLE * len(maps_files) + num_threads * _TEST_GB)
