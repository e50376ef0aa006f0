"""A command line as the keywords of its notebook function, with the data read into memory."""

import inspect
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

import nipype_power
from nipype_power.cli.app import build_parser
from nipype_power.io.names import participant_in
from nipype_power.notebook.command import Command


def keywords_for(arguments: list[str]) -> dict[str, Any]:
    """Return the keywords that stand for the flags, with images and DataFrames for the files."""
    name, parsed = arguments[0], vars(build_parser().parse_args(arguments))
    first = next(iter(inspect.signature(getattr(nipype_power, name)).parameters))
    keywords = {
        keyword: parsed[action.dest]
        for keyword, action in Command(name, positional=first).actions.items()
        if parsed[action.dest] != action.default
    }
    for keyword in keywords.keys() & {"images", "maps", "bold"}:
        keywords[keyword] = [_image(path) for path in keywords[keyword]]
    if paths := keywords.get("timeseries"):
        keywords["timeseries"] = {participant_in(path): _table(path) for path in paths}
    # A column of files is relative to its table, which therefore stays a file.
    if "participants" in keywords and "image_column" not in keywords:
        keywords["participants"] = _table(keywords["participants"])
    return keywords


def _image(path: str) -> nib.Nifti1Image:
    stored = nib.load(path)
    image = nib.Nifti1Image(np.asanyarray(stored.dataobj), stored.affine, stored.header)
    image.set_filename(path)  # which says whose it is
    return image


def _table(path: str) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t")
