"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Sequence

from nipype_power.options.base import Tail

SIDEDNESS: dict[Tail, str] = {
    "both": "two-sided",
    "positive": "one-sided, positive",
    "negative": "one-sided, negative",
}


def count(number: float, noun: str) -> str:
    """Count things.

    >>> count(1, "voxel"), count(12000, "voxel")
    ('1 voxel', '12,000 voxels')
    """
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def decimal(value: float, digits: int = 2) -> str:
    """Format a number with a true minus sign, and n/a for NaN."""
    return f"{value:z,.{digits}f}".replace("-", "−") if math.isfinite(value) else "n/a"


def percent(proportion: float) -> str:
    """Format a proportion without rounding it to none or all.

    >>> percent(0.8), percent(0.975), percent(0.0001), percent(1)
    ('80%', '98%', 'under 1%', 'over 99%')
    """
    if proportion < 0.005:
        return "under 1%"
    return "over 99%" if proportion >= 0.995 else f"{proportion:.0%}"


def interval(estimate: Sequence[float], digits: int = 2) -> str:
    """Format an estimate with its interval, if it has one.

    >>> interval([0.5, -0.1, 0.75])
    '0.50 (−0.10 to 0.75)'
    """
    value, low, high = estimate
    span = f" ({decimal(low, digits)} to {decimal(high, digits)})" if math.isfinite(low) else ""
    return decimal(value, digits) + span


def p_value(p: float) -> str:
    """Format a p value to two significant digits or three decimals, whichever says more."""
    return f"{p:.2g}" if p < 0.001 else decimal(p, 3)


def listing(names: Sequence[str], *, most: int | None = None) -> str:
    """Join names as in a sentence, and only count those after the first ``most``.

    >>> listing(["age", "sex", "site"]), listing(["age", "sex", "site"], most=1)
    ('age, sex and site', 'age and 2 more')
    """
    if most is not None and len(names) > most:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def threshold_rule(threshold: float, tail: Tail) -> str:
    """Say which values pass a threshold."""
    side = {"both": "beyond ±", "positive": "above ", "negative": "below −"}[tail]
    return f"{side}{threshold:g}"


def sentences(*parts: str) -> str:
    """Join the parts that are not empty."""
    return " ".join(filter(None, parts))
