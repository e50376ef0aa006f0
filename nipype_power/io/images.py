"""Opening image files, with a plain error for each way in which that fails."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import nibabel as nib
import numpy as np
from isal import igzip, igzip_lib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError, ImageDataError

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array

Image = Any  # nibabel's image classes share no typed base that has what we use

_PAIRS = {
    ".hdr": (".img", ".mat"),
    ".img": (".hdr", ".mat"),
    ".HEAD": (".BRIK",),
    ".BRIK": (".HEAD",),
}
_READ_ERRORS: tuple[Any, ...] = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    igzip_lib.IsalError,
    ExpatError,
    ImageFileError,
    HeaderDataError,
    ImageDataError,
)


@contextmanager
def _reading(path: str | Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or path} does not exist. Check the path.") from None
    except _READ_ERRORS as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is truncated, damaged or not an image ({reason}). Copy or create it again."
        ) from None


def open_image(path: str | Path) -> Image:
    """Read an image's header, and none of its data."""
    with _reading(path):
        return nib.load(path)


def read_values(image: Image, dtype: type = np.float32) -> Array:
    """Return an opened image's values, scaled. A gzipped NIfTI is checked against its checksum."""
    path = image.get_filename()
    with _reading(path):
        if isinstance(image, nib.GiftiImage):
            return np.vstack([np.atleast_2d(array.data.T) for array in image.darrays], dtype=dtype)
        if not path.lower().endswith(".nii.gz"):
            return np.asarray(image.dataobj, dtype=dtype)
        with igzip.open(path) as stream:
            values: Array = np.asarray(type(image).from_stream(stream).dataobj, dtype=dtype)
            stream.read()  # reaching the end is what verifies the checksum
        return values


def companions(path: str | Path) -> list[Path]:
    """Return the other files that make up an Analyze or AFNI image."""
    base = Path(str(path).removesuffix(".gz"))
    others = (
        base.with_suffix(suffix + compression)
        for suffix in _PAIRS.get(base.suffix, ())
        for compression in ("", ".gz")
    )
    return [other for other in others if other.is_file()]
