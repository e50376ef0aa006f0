"""The memory that decoding takes, estimated from the layout and the headers.

The factors count the arrays of each size that are alive at once.
``python -m benchmarks.validate_decoding_memory`` compares the estimates with measured peaks.
"""

from nipype_power.io.decoding.samples import SampleLayout, SampleSource
from nipype_power.methods.decoding.classifiers import AFTER_PCA
from nipype_power.methods.decoding.held_out import MAX_SHARED_SCORES, SETS_RANKED_AT_ONCE
from nipype_power.options.decoding import DecodingOptions

_SINGLE, _DOUBLE = 4 / 2**30, 8 / 2**30  # GB of one value
_LARGEST_KERNEL = 4096


def samples_gb(source: SampleSource) -> float:
    """Return the memory to read the acquisitions and hold them, each also at one lag."""
    at_one_lag = lag_copy_gb(source.layouts["first"], source.count_features())
    n_held = len(source.acquisitions)
    return n_held * source.size_gb() + max(source.reading_gb(), n_held * at_one_lag)


def lag_copy_gb(layout: SampleLayout, n_features: int) -> float:
    """Return the size of the labelled volumes at one lag; with a single lag, they are no copy."""
    return _SINGLE * len(layout.labels) * n_features if layout.lag_seconds else 0.0


def classification_gb(
    source: SampleSource, options: DecodingOptions, num_threads: int, *, with_regions: bool
) -> float:
    """Return the peak of `LDAClassification`: the data that it holds, and its largest step."""
    layout, n_features, size = source.layouts["first"], source.count_features(), source.size_gb()
    n_volumes, at_one_lag = len(layout.labels), lag_copy_gb(layout, n_features)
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
    if with_regions:
        # No header tells the size of the largest region. We take a tenth of the features.
        in_regions = _fits_gb(options.classifier, layout, n_features // 10, 0, num_threads)
        fits = max(fits, in_regions)
    selection = 2 * _DOUBLE * n_features * min(len(layout.units), SETS_RANKED_AT_ONCE)
    # Sign flips take a mirrored copy and one for each thread; confounds take one for the maps.
    n_copies = 1 if layout.confound_names else 0
    if options.n_permutations and not layout.scheme.labels_vary_within(layout.runs):
        n_copies = 1 + num_threads
    null = 4 * _DOUBLE * options.n_permutations * n_volumes
    cross_validation = max(fits, selection) + n_copies * _SINGLE * n_volumes * n_features + null

    n_maps = max(layout.scheme.n_classes, min(options.n_components, n_volumes))
    maps = 3 * _SINGLE * n_maps * n_features + _pca_gb(n_volumes, n_features, num_threads)
    return held + max(reading, cross_validation, maps)


def _fits_gb(
    classifier: str, layout: SampleLayout, n_features: int, n_components: int, num_threads: int
) -> float:
    """Return the memory of fitting the folds, one on each thread."""
    n_volumes, scheme = len(layout.labels), layout.scheme
    values = _DOUBLE * n_volumes * n_features
    of_a_fold = 4 * _DOUBLE * scheme.n_classes * (n_volumes + n_features)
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
        kernel = 2 * min(n_volumes, _LARGEST_KERNEL) ** 2
        of_a_fold += _DOUBLE * (kernel + n_pairs * (4 * n_volumes + n_features))
    n_copies = {"nmc": 2, "svm": 2, "logistic": 2, "nnc": 5}.get(classifier, 4)
    return num_threads * (of_a_fold + max(n_copies, 4 * bool(layout.confound_names)) * values)


def _pca_gb(n_volumes: int, n_features: int, num_threads: int, *, whole: bool = False) -> float:
    """Return the memory of one PCA. Wide values go in blocks, unless it takes them ``whole``."""
    products = _DOUBLE * min(n_volumes, n_features) ** 2
    if whole or n_features <= n_volumes:
        return 3 * _DOUBLE * n_volumes * n_features + 3 * products
    return (4 + 2 * num_threads) * products
