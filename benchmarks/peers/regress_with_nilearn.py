"""What a user would write with nilearn in place of `nipype-power regress`."""

import sys
from pathlib import Path

import pandas as pd
from nilearn.maskers import NiftiMasker
from nilearn.mass_univariate import permuted_ols
from nilearn.plotting import plot_stat_map

study, out = map(Path, sys.argv[1:])
people = pd.read_csv(study / "participants.tsv", sep="\t")
masker = NiftiMasker(study / "mask.nii.gz")
brain = masker.fit_transform(sorted(study.glob("sub-*.nii.gz")))
result = permuted_ols(
    people[["memory"]].to_numpy(),
    brain,
    people[["age"]].to_numpy(),
    n_perm=1000,
    output_type="dict",
)
masker.inverse_transform(result["logp_max_t"][0]).to_filename(out / "p.nii.gz")
(t := masker.inverse_transform(result["t"][0])).to_filename(out / "t.nii.gz")
plot_stat_map(t, output_file=out / "t.png")
