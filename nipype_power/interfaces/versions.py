"""Which software computes the results, for the cache and the provenance."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import nipype_power

_LIBRARIES = ("nipype", "numpy", "scipy", "numba", "scikit-learn", "nibabel", "nilearn")


@cache
def software_versions() -> dict[str, str]:
    """Return the versions of this package, Python and the libraries that affect a number."""
    own = {"nipype-power": nipype_power.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


@cache
def code_digest() -> str:
    """Return a checksum of the package, since an install from git can change under one version."""
    package = Path(nipype_power.__file__).parent
    files = sorted([*package.rglob("*.py"), *package.glob("reports/templates/*")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
