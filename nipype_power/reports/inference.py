"""What every answer and methods paragraph says about how a test was run."""

from collections.abc import Sequence, Sized

from nipype_power.options.base import Relabeling
from nipype_power.reports.study import Sample
from nipype_power.reports.wording import count, listing, p_value, sentences


def who_was_analyzed(participants: Sized, left_out: Sized) -> str:
    """Return the answer's sentence on the sample.

    >>> who_was_analyzed(range(28), ["sub-03"])
    'This is based on 28 participants; 1 more was left out.'
    """
    more = f"{len(left_out):,} more {'was' if len(left_out) == 1 else 'were'}"
    return (
        f"This is based on {count(len(participants), 'participant')}; "
        f"{more if left_out else 'nobody was'} left out."
    )


def resampled_p(p: float, n_relabelings: int) -> str:
    """Format a p value from relabelings, and say so if it could not have been smaller.

    >>> resampled_p(0.01, 99), resampled_p(0.02, 99)
    ('p = 0.010, the smallest possible with 99 relabelings', 'p = 0.020')
    """
    if p * (n_relabelings + 1) < 1.5:
        return f"p = {p_value(p)}, the smallest possible with {count(n_relabelings, 'relabeling')}"
    return f"p = {p_value(p)}"


def describe_relabeling(sample: Sample, relabeling: Relabeling, n_relabelings: int) -> str:
    """Return the methods' sentences on the null; ``relabeling`` is the one that ran."""
    sites, families = sample.design.names("site"), sample.design.names("family")
    if relabeling == "permute":
        return sentences(
            f"The null came from {count(n_relabelings, 'permutation')} of the residuals "
            "(Freedman & Lane, 1983).",
            *(f"They stayed within each level of {name}." for name in sites),
            *(f"They moved families ({name}) whole." for name in families),
        )
    return sentences(
        f"The null came from {count(n_relabelings, 'random sign flip')} of each participant's "
        "residuals (Davidson & Flachaire, 2008), which allows participants to differ in noise.",
        *(f"The members of a family ({name}) shared their sign." for name in families),
    )


def describe_curves(sample: Sample, curved: Sequence[int]) -> str:
    """Say which confounds were removed as curves, given `Confounds.curved`; nothing if none."""
    if not curved:
        return ""
    names = [
        column.name for column in sample.design.roles["confounds"] for _ in column.as_regressors().T
    ]
    terms = "their ranks and squares" if len(curved) > 1 else "its rank and square"
    return (
        f"What was tested depends nonlinearly on {listing([names[index] for index in curved])}, "
        f"so {terms} were regressed out too."
    )
