"""Options for random-field thresholds and power."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nipype_power.options.base import POSITIVE, PROPORTION, Options, Range, Tail
from nipype_power.options.regression import InferenceOptions

DesignName = Literal["one-sample", "paired", "two-sample", "f", "correlation"]


@dataclass(frozen=True, kw_only=True)
class RFTOptions(Options):
    """Options of `RFTThreshold`."""

    alpha: Annotated[float, "family-wise error rate", Range(0, 0.5, exclusive=True)] = 0.05
    tail: Annotated[Tail, "direction of the effects to test; does not apply to F"] = "both"


@dataclass(frozen=True, kw_only=True)
class StatisticOptions(Options):
    """What describes a statistic map."""

    statistic: Annotated[
        Literal["t", "f", "z"] | None,
        "the statistic of the map or published peak; by default what the map's header says, or t",
    ] = None
    df: Annotated[
        tuple[float, ...],
        "the map's degrees of freedom, one for t and two for F; by default from its header",
        POSITIVE,
    ] = ()
    fwhm_mm: Annotated[
        tuple[float, ...],
        "smoothness of the residuals as FWHM in mm, which is wider than the smoothing kernel: one "
        "value, or one per axis",
        POSITIVE,
    ] = ()


@dataclass(frozen=True, kw_only=True)
class EffectOptions(StatisticOptions):
    """What describes the expected effect when there are no pilot images."""

    effect_size: Annotated[
        float | None,
        "the effect size to plan for: Cohen's d for a t test, Cohen's f for an F test, or r for a "
        "correlation",
    ] = None
    effect_source: Annotated[
        str | None,
        "source of the effect size to cite in the grant paragraph, such as 'Woo et al., 2014'",
    ] = None
    published_peak: Annotated[
        tuple[float, ...],
        "plan from a published peak instead of an effect size. Give its t (or z, with --statistic "
        "z), that study's sample size, and optionally its threshold as a t value or a one-sided "
        "uncorrected p; by default the FWE threshold",
    ] = ()
    reliability: Annotated[
        tuple[float, ...],
        "reliability of the brain measure and, for a correlation, of the score; the effect size "
        "is then taken to be free of measurement error, and is attenuated accordingly",
        Range(0, 1),
    ] = ()
    pilot_groups: Annotated[
        tuple[int, ...], "the two group sizes behind a two-sample t map; by default equal", Range(1)
    ] = ()
    noise: Annotated[
        Literal["gaussian", "long-tailed"],
        "spatial autocorrelation of the noise when its FWHM is given: long-tailed as in real "
        "scans, or gaussian as in smoothed white noise",
    ] = "long-tailed"


@dataclass(frozen=True, kw_only=True)
class PowerOptions(InferenceOptions, RFTOptions):
    """Options of `RFTPower`."""

    design: Annotated[
        DesignName | None,
        "the design of the planned study; by default what the input implies, or one-sample",
    ] = None
    region_mean: Annotated[
        bool, "plan a test of each region's mean, as regress --regions runs it"
    ] = False
    fixed_n: Annotated[
        int | None,
        "a sample size that is already fixed: find the smallest effect that it can detect",
        Range(4, 100_000),
    ] = None
    target_power: Annotated[float, "the power to reach", PROPORTION] = 0.8
    sizes: Annotated[
        tuple[int, ...], "total sample sizes at which to map power", Range(4, 100_000)
    ] = (20, 40, 80)
    max_n: Annotated[int, "largest sample size to try", Range(4, 100_000)] = 1000
    dropout: Annotated[
        float,
        "expected proportion of recruited participants whose data will be lost",
        Range(0, 0.95),
    ] = 0.0
    group_ratio: Annotated[
        float, "ratio of the two planned group sizes in a two-sample test", Range(0.01, 100)
    ] = 1.0
    n_groups: Annotated[
        int | None,
        "number of groups in an F test (numerator df + 1); by default the pilot's",
        Range(2, 500),
    ] = None
    n_covariates: Annotated[
        int | None, "number of covariates in the planned model; by default the pilot's", Range(0)
    ] = None
    radius_mm: Annotated[
        float | None,
        "a significant voxel within this many mm of a location counts as detecting it; by default "
        "one FWHM",
        Range(0),
    ] = None
    estimator: Annotated[
        Literal["calibrated", "ball-mean"],
        "how effect sizes are estimated from a pilot: calibrated is a cross-validated lower "
        "confidence bound; ball-mean, the published method, is inflated by selection bias",
    ] = "calibrated"
    engine: Annotated[
        Literal["lattice", "closed-form"],
        "how power is computed: lattice simulates random fields on the voxel grid; closed-form, "
        "the published formula, is less accurate",
    ] = "lattice"
    df_offset: Annotated[
        float,
        "with --engine closed-form: added to the degrees of freedom of the Euler characteristic "
        "densities",
        Range(0),
    ] = 2.0
    n_draws: Annotated[int, "with --engine lattice: number of simulated studies", Range(1000)] = (
        8000
    )
    n_studies: Annotated[
        int,
        "number of simulated studies per sample size for cluster, TFCE and FDR inference, and for "
        "surfaces and edges",
        Range(40),
    ] = 400

    @property
    def reported_sizes(self) -> tuple[int, ...]:
        """The ``sizes`` and the ``fixed_n``, once each."""
        return tuple(dict.fromkeys([*self.sizes, *filter(None, [self.fixed_n])]))
