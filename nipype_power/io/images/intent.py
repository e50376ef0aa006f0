"""What a map's values are, by its header or else by its name."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib

from nipype_power.io.images.files import Image

Z_OF_F = "z of F"
Z_SCORE = "z score"
"""In a name, this may mean the map's values or the behavior that was tested."""

# NIfTI took its codes for statistics from AFNI.
_CODES = {"t": 3, "F": 4, "z": 5}
_N_DF = {"t": 1, "F": 2}
_NOT_TESTS = (2, *range(6, 25), 1001, 1002)  # correlations, p values, estimates, labels, ...
_ACCURACIES = ("accuracy", "foldaccuracy", "sweep", "mean")
_OURS = re.compile(r"nipype-power (\w+)(?:, chance ([\d.]+))?")
_SPM = re.compile(r"SPM\{([TF])_\[([\d.]+)(?:, ?([\d.]+))?\]\}")
_AFNI_IN_NIFTI = re.compile(rb'"BRICK_STATAUX"[^>]*>([-+\d.e\s]+)<')
# What a program puts into a name comes first, since the rest may describe the behavior.
_IN_NAMES = (
    (Z_OF_F, r"zfstat"),
    ("", r"(?:^|_)stat-(?![tfz](?:stat|score|value|map)?(?![a-z]))([a-z]+)"),
    ("z", r"(?:^|_)stat-z"),
    ("F", r"(?:^|_)stat-f"),
    ("t", r"(?:^|_)stat-t"),
    ("z", r"(?<![a-z])zstat"),
    ("F", r"(?<![a-z])fstat|spmf_"),
    ("t", r"(?<![a-z])(t_?(stat|map|val)|spmt(?![a-z]))"),
    ("effect", r"(?<![a-z])((var)?cope\d|con_\d|beta_\d)"),
    ("d", r"cohens?_?d(?![a-z])"),
    ("z", r"(?<![a-z])z_?map"),
    ("t", r"(?<![a-z0-9])t(?![a-z0-9])"),
    (Z_SCORE, r"z[_-]?score"),
)


@dataclass(frozen=True)
class Intent:
    """What a map holds.

    Attributes
    ----------
    statistic : str
        ``t``, ``F``, ``z``, another name such as ``accuracy``, or empty if unknown.
    df : tuple of float
        The degrees of freedom of t, or the two of F; empty if unknown.
    chance : float or None
        The accuracy that guessing gives.
    is_from_name : bool
        Whether the header was silent, so that the file's name had to tell.
    """

    statistic: str = ""
    df: tuple[float, ...] = ()
    chance: float | None = None
    is_from_name: bool = False

    @classmethod
    def of(cls, image: Image) -> "Intent":
        """Read the headers of SPM, AFNI, NIfTI and this package, and failing those the name."""
        stated = _in_description(image.header) or _in_codes(image.header)
        return stated or cls.named(image.get_filename())

    @classmethod
    def named(cls, path: str) -> "Intent":
        """Return what a file's name says."""
        name = Path(path).name.lower()
        for kind, pattern in _IN_NAMES:
            if found := re.search(pattern, name):
                statistic = kind or found[1]
                chance = _chance_beside(path) if statistic in _ACCURACIES else None
                return cls(statistic, chance=chance, is_from_name=True)
        return cls()

    def write_to(self, header: nib.Nifti1Header) -> None:
        """State this in a NIfTI header, so that viewers and `of` can read it."""
        chance = "" if self.chance is None else f", chance {self.chance:.7f}"
        header["descrip"] = f"nipype-power {self.statistic}{chance}".encode()
        if self.statistic in _CODES:
            header.set_intent(_CODES[self.statistic], self.df)


def _chance_beside(path: str) -> float | None:
    """Return the chance level in a searchlight's output folder, for maps whose header lacks it."""
    try:
        results = json.loads(Path(path).with_name("results.json").read_bytes())
        return float(results["searchlight"]["chance"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _in_description(header: Image) -> Intent | None:
    if not isinstance(header, nib.AnalyzeHeader):
        return None
    description = header["descrip"].item().decode("latin-1")
    if found := _SPM.search(description):
        return Intent(
            found[1].replace("T", "t"), tuple(map(float, filter(None, found.groups()[1:])))
        )
    if (found := _OURS.match(description)) and found[1] not in _CODES:
        return Intent(found[1], chance=float(found[2]) if found[2] else None)
    return Intent("effect", is_from_name=True) if description.startswith("Contrast ") else None


def _in_codes(header: Image) -> Intent | None:
    # AFNI lists a volume's number, its code, the count of its parameters, and those.
    code, parameters, afni = 0, [], []
    if isinstance(header, nib.brikhead.AFNIHeader):
        afni = header.info.get("BRICK_STATAUX", [])
    elif isinstance(header, nib.Nifti1Header):
        code, parameters = int(header["intent_code"]), [header["intent_p1"], header["intent_p2"]]
        for extension in header.extensions:
            if extension.get_code() == 4 and (found := _AFNI_IN_NIFTI.search(extension.content)):
                afni = list(map(float, found[1].split()))
    if len(afni) > 2 and afni[0] == 0:
        code, parameters = int(afni[1]), afni[3:]
    for statistic, own_code in _CODES.items():
        if code == own_code:
            df = tuple(map(float, parameters[: _N_DF.get(statistic, 0)]))
            return Intent(statistic, df if all(df) else ())
    return Intent(str(nib.nifti1.intent_codes.label[code])) if code in _NOT_TESTS else None
