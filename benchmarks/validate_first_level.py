"""Agreement of first-level maps with nilearn on real runs, and their error rate under the null."""

import os
import tempfile
import warnings
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.glm.first_level import FirstLevelModel, make_first_level_design_matrix
from scipy import signal, stats

from nipype_power.interfaces import FirstLevelContrast
from nipype_power.methods.first_level import fit_run


def agreement(folder: Path) -> None:
    events, motion = (sorted(folder.glob(f"run-*_{end}")) for end in ("events.tsv", "motion.txt"))
    for extent in ("slice", "25mm"):
        bold, mask = (
            sorted(folder.glob(f"run-*_{extent}_bold.nii.gz")),
            folder / f"{extent}_mask.nii.gz",
        )
        model = FirstLevelModel(t_r=2.5, mask_img=mask, smoothing_fwhm=6)
        model.fit(bold, events, [pd.DataFrame(np.loadtxt(path)).add_prefix("m") for path in motion])
        theirs = model.compute_contrast("face - house", output_type="stat").get_fdata()
        node = FirstLevelContrast(contrasts="face - house", repetition_time=2.5, mask_files=mask)
        node.inputs.trait_set(in_files=bold, events_files=events, confounds_files=motion)
        with tempfile.TemporaryDirectory() as work:
            ours = nib.load(node.run(cwd=work).outputs.t_maps[0]).get_fdata()
        error = np.abs(ours - theirs)[theirs != 0]
        print(
            f"| {extent} | {len(error)} | {np.abs(theirs).max():.1f} | {np.median(error):.0e} | "
            f"{error.max():.0e} |"
        )


def false_positives(n_voxels: int = 50_000) -> None:
    rng = np.random.default_rng(0)
    for n_volumes in (120, 400):
        onsets = np.arange(10, 2 * n_volumes - 20, 40)
        events = pd.DataFrame({"onset": onsets, "duration": 20, "trial_type": "block"})
        design = make_first_level_design_matrix(2.0 * np.arange(n_volumes), events).to_numpy()
        for rho in (0, 0.4):
            noise = signal.lfilter(
                [1], [1, -rho], rng.standard_normal((n_volumes, n_voxels)), axis=0
            )
            rates = []
            for model in ("ar1", "ols"):
                fit = fit_run(noise, design, np.eye(design.shape[1])[0], noise_model=model)
                p = 2 * stats.t.sf(np.abs(fit.effect) / np.sqrt(fit.variance), fit.df)
                rates.append(f"{np.mean(p <= 0.05):.3f}")
            print(f"| {n_volumes} | {rho} | {' | '.join(rates)} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if data := os.environ.get("NIPYPE_POWER_TEST_DATA"):
        agreement(Path(data, "data", "haxby2001"))
    false_positives()
