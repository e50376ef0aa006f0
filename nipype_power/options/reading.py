"""Options for reading a study."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.base import Options


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(Options):
    """How images and the participants table are read and matched."""

    sheet: Annotated[
        str | None, "sheet of the participants workbook; by default, the first visible one"
    ] = None
    missing_values: Annotated[
        tuple[str, ...], "further codes for a missing value in the table, such as -9999"
    ] = ()
    keep_extreme_values: Annotated[
        bool, "treat values that look like missing-value codes, such as 999, as real data"
    ] = False
    allow_missing_images: Annotated[
        bool, "leave out, and list, participants who have scores but no image"
    ] = False
    match_by_order: Annotated[
        bool, "match images to the table's rows by their order, if their paths have no IDs"
    ] = False
    keep_zeros: Annotated[bool, "treat exact zeros in images as data, not as background"] = False
