"""What a user would write with pyplsc in place of `nipype-power pls`."""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pyplsc

study, out = map(Path, sys.argv[1:])
people = pd.read_csv(study / "participants.tsv", sep="\t")
mask = nib.load(study / "mask.nii.gz").get_fdata() > 0
paths = sorted(study.glob("sub-*.nii.gz"))
brain = np.array([nib.load(path).get_fdata(dtype=np.float32)[mask] for path in paths])
model = pyplsc.PLSC().fit(brain, people[["memory"]].to_numpy(np.float32))
model.permute(1000)
model.bootstrap(1000)
np.save(out / "ratios.npy", model.data_sals_z_)
