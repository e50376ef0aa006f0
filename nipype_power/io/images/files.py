"""Opening image files, with a plain error for each way in which that fails."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import nibabel as nib
import numpy as np
from isal import igzip, igzip_lib
from nibabel.cifti2 import Cifti2HeaderError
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
_BEST_COMPRESSION = {".gz": 1032, ".mgz": 1032, ".bz2": math.inf, ".zst": math.inf}
_READ_ERRORS: tuple[Any, ...] = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    igzip_lib.IsalError,
    ExpatError,
    ParseError,
    Cifti2HeaderError,
    ImageFileError,
    HeaderDataError,
    ImageDataError,
)


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn each way in which reading an image fails into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"You may not read {path}. Check its permissions.") from None
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or path} does not exist. Check the path.") from None
    except _READ_ERRORS as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is truncated, damaged or not an image ({reason}). Copy or create it again."
        ) from None


def open_image(path: str | Path) -> Image:
    """Read an image's header, and none of its data."""
    with reading(path):
        image: Image = nib.load(path)
        if not isinstance(image, nib.GiftiImage):
            stored_in = Path(image.file_map["image"].filename)
            check_claim(stored_in, image.shape, image.get_data_dtype())
    return image


def check_claim(path: Path, shape: tuple[int, ...], dtype: np.dtype) -> None:
    """Refuse a header that claims other than real numbers, or more than the file can hold."""
    if dtype.kind not in "iuf":
        raise InputError(f"{path} holds colors or complex numbers. Give a map of real numbers.")
    claimed = math.prod(map(int, shape)) * dtype.itemsize
    room = path.stat().st_size * _BEST_COMPRESSION.get(path.suffix.lower(), 1)
    if min(shape, default=0) < 1 or claimed > room:
        raise InputError(
            f"{path} is truncated or damaged: its header claims {'×'.join(map(str, shape))} "
            "values, which the file cannot hold. Copy or create it again."
        )


@contextmanager
def stored_values(image: Image) -> Iterator[Any]:
    """Give an opened image's scaled values, to slice in order. The gzip checksum is verified."""
    path = image.get_filename()
    with reading(path):
        if not path.lower().endswith(".nii.gz"):
            yield image.dataobj
            return
        with igzip.open(path) as stream:
            yield type(image).from_stream(stream).dataobj
            while stream.read(2**24):  # reaching the end is what verifies the checksum
                pass


def read_values(image: Image, dtype: type = np.float32) -> Array:
    """Return all of an opened image's values, scaled."""
    if isinstance(image, nib.GiftiImage):
        return np.vstack([array.data.ravel() for array in image.darrays], dtype=dtype)
    with stored_values(image) as values:
        return np.asarray(values, dtype=dtype)


def companions(path: str | Path) -> list[Path]:
    """Return the other files that make up an Analyze or AFNI image."""
    base = Path(str(path).removesuffix(".gz"))
    others = (
        base.with_suffix(suffix + compression)
        for suffix in _PAIRS.get(base.suffix, ())
        for compression in ("", ".gz")
    )
    return [other for other in others if other.is_file()]
