"""An unthresholded t or F map, with what its file says about it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import special

from nipype_power.errors import InputError
from nipype_power.io.images.files import open_image
from nipype_power.io.images.intent import Z_OF_F, Z_SCORE, Intent
from nipype_power.io.maps import Maps, list_maps, read_maps
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.options.power import StatisticOptions

_TESTS = ("t", "F", "z")
_EDGE_WIDTH, _EDGE_PROPORTION = 0.2, 0.01


@dataclass(frozen=True)
class StatisticMap:
    """A map of t, or of F if it has a ``numerator_df``. ``maps`` has the one row."""

    maps: Maps
    space: VolumeSpace
    df: float
    numerator_df: int | None


def volume_space(scan: Scan) -> VolumeSpace:
    """Return a map's whole grid, refusing surfaces and tables."""
    space = scan.source.space()
    if not isinstance(space, VolumeSpace):
        raise InputError(
            f"{scan.source.path} holds {space.unit}s, but random field theory here needs the "
            "neighbors of a voxel grid. Give volumes, or use the stability analysis."
        )
    return space


def read_statistic_map(
    path: str | Path, mask_file: str | Path | None, options: StatisticOptions
) -> StatisticMap:
    """Read a t or F map, or a z map as the t that it was made from."""
    scans = list_maps([path])
    grid = volume_space(scans[0]).grid
    if len(scans) > 1:
        raise InputError(f"{path} holds {len(scans)} volumes. Give one statistic map.")
    statistic, df = _describe(path, options)
    _refuse_thresholded(path, read_maps(scans, keep_constant=True).values[0], statistic)
    maps = read_maps(scans, mask_file, keep_constant=True)
    if statistic == "z":
        z = maps.values.astype(np.float64).clip(-30, 30)
        t = -np.sign(z) * special.stdtrit(df[0], special.ndtr(-np.abs(z)))
        converted = f"{Path(path).name} holds z values, which we turned into t with {df[0]:g} df."
        maps = replace(maps, values=t, cautions=(*maps.cautions, converted))
    numerator_df = round(df[0]) if statistic == "f" else None
    return StatisticMap(maps, VolumeSpace(maps.space.mask, grid), df[-1], numerator_df)


def check_df(statistic: str, df: tuple[float, ...], subject: str) -> None:
    """Raise `InputError` unless F has two degrees of freedom, or t or z one."""
    if statistic == "f" and (len(df) != 2 or df[0] % 1):
        raise InputError(f"{subject} needs two degrees of freedom, such as --df 2 27.")
    if statistic != "f" and len(df) != 1:
        raise InputError(
            f"{subject} needs the degrees of freedom of its t test, such as --df 19 for one "
            "sample of 20."
        )


def _describe(path: str | Path, options: StatisticOptions) -> tuple[str, tuple[float, ...]]:
    """Return the statistic and its df, from the options and the file, which must agree."""
    intent = Intent.of(open_image(path))
    stated, stated_df = intent.statistic, intent.df
    origin = "name" if intent.is_from_name else "header"
    # A t map is often named after its contrast, so the user's word overrules such a name.
    if options.statistic and intent.is_from_name and stated not in (*_TESTS, Z_OF_F):
        stated = options.statistic.replace("f", "F")
    if stated == Z_SCORE:
        raise InputError(
            f"The name of {path} mentions a z score, which may be the map or the behavior, and its "
            "header does not tell. Pass --statistic z or --statistic t."
        )
    if stated not in ("", *_TESTS):
        raise InputError(
            f"By its {origin}, {path} is not a t, F or signed z map ({stated}). Give the group's "
            "t or F map, or the participants' contrast images with --images."
        )
    stated = stated.lower()
    if options.statistic and stated not in ("", options.statistic):
        raise InputError(
            f"By its {origin}, {path} holds {stated}, not {options.statistic}. "
            f"Pass --statistic {stated}, or give another map."
        )
    if options.df and stated_df and not _agree(options.df, stated_df):
        raise InputError(
            f"The header of {path} gives {' and '.join(f'{df:g}' for df in stated_df)} degrees of "
            "freedom, unlike --df. Leave --df out, or check the file."
        )
    df = options.df or stated_df
    statistic = options.statistic or stated or ("f" if len(df) == 2 else "t")
    check_df(statistic, df, f"The {statistic.replace('f', 'F')} map {path}")
    return statistic, df


def _agree(given: tuple[float, ...], stated: tuple[float, ...]) -> bool:
    return len(given) == len(stated) and np.allclose(given, stated, atol=0.5)


def _refuse_thresholded(path: str | Path, values: Array, statistic: str) -> None:
    if statistic == "f" and values.min() < 0:
        raise InputError(f"{path} has negative values, so it is no F map. Check --statistic.")
    heights = np.sqrt(values) if statistic == "f" else np.abs(values)
    one_sign = statistic != "f" and (values.min() > 0 or values.max() < 0)
    # An intact map passes through 0, or thins out toward its lowest value. A cut piles up there.
    piles_up = np.mean(heights < heights.min() + _EDGE_WIDTH) > _EDGE_PROPORTION
    if piles_up and (one_sign or heights.min() > 3 * _EDGE_WIDTH):
        raise InputError(
            f"{path} looks thresholded, or is no {statistic.replace('f', 'F')} map: its values "
            f"stop short at {values[heights.argmin()]:.3g}. Give the unthresholded map."
        )
