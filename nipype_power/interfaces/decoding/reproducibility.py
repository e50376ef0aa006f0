"""Maps of how well each voxel repeats itself."""

from typing import TYPE_CHECKING, Any

import numpy as np
from nipype.interfaces.base import File

from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.decoding.inputs import SamplesInputSpec
from nipype_power.interfaces.decoding.memory import samples_gb
from nipype_power.interfaces.specs import AnalysisOutputSpec, with_inputs
from nipype_power.io.decoding.runs import Role
from nipype_power.io.decoding.samples import Samples
from nipype_power.io.outputs import OutputFolder
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.reproducibility import ReproducibilityResult, reproducibility
from nipype_power.options.inputs import DecodingInputs

if TYPE_CHECKING:
    from nipype_power.reports.content import Report


@with_inputs(DecodingInputs)
class _ReproducibilityInputSpec(SamplesInputSpec):
    pass


class ReproducibilityOutputSpec(AnalysisOutputSpec):
    """Outputs of the nodes that map reproducibility."""

    f_map = File(desc="F of the ANOVA with classes as groups")
    p_map = File(desc="its nominal p, which ignores autocorrelation")
    cnr_map = File(desc="contrast-to-noise ratio")
    ratio_map = File(desc="unbiased CNR of the first acquisition over that of the second")
    analysis_mask = File(desc="the features that were analyzed")


class ReproducibilityMap(Analysis):
    """Map each voxel's ANOVA F and contrast-to-noise ratio, and compare two acquisitions.

    The maps use all runs, so they are for display: `LDAClassification` selects within each fold.
    """

    input_spec: Any = _ReproducibilityInputSpec
    output_spec = ReproducibilityOutputSpec
    task = "Reproducibility"

    def working_gb(self) -> float:  # noqa: D102
        return samples_gb(self.inputs.open_source())

    def _analyze(self, folder: OutputFolder) -> Findings:
        source = self.inputs.open_source()
        acquisitions, options = source.read_acquisitions(), source.options
        samples = acquisitions["first"]
        numbers, maps = self._map_reproducibility(folder, acquisitions)

        def report() -> "Report":
            from nipype_power.reports.decoding.parts import assemble
            from nipype_power.reports.decoding.reproducibility import reproducibility_part

            part = reproducibility_part(samples.space, *maps)
            return assemble("Where does the response repeat?", samples, options, [part])

        return Findings(
            {"reproducibility": numbers, **samples.summary(), "settings": options.as_dict()}, report
        )

    def _map_reproducibility(
        self, folder: OutputFolder, acquisitions: dict[Role, Samples]
    ) -> tuple[dict[str, Any], tuple[ReproducibilityResult, Array | None]]:
        """Write the maps. Return the headline, and the first's ANOVA with any ratio of CNRs."""
        space = acquisitions["first"].space
        first, *others = (
            reproducibility(each.values, each.layout.labels, num_threads=self.num_threads)
            for each in acquisitions.values()
        )
        self._results.update(
            analysis_mask=folder.write_mask(space),
            f_map=folder.write_map(space, first.f, "F", df=first.df),
            p_map=folder.write_map(space, first.p_nominal, "p", fill=1),
            cnr_map=folder.write_map(space, first.cnr, "cnr"),
        )
        peak = int(first.f.argmax())
        numbers: dict[str, Any] = {
            "df": first.df,
            "peak": space.locate(peak) | {"f": first.f[peak], "cnr": first.cnr[peak]},
            "n_responsive": int(first.responsive.sum()),
        }
        ratio = None
        for second in others:
            # Where either finds no response, the ratio is that of two noises.
            both = first.responsive & second.responsive
            ratio = np.full(len(both), np.nan)
            ratio[both] = first.unbiased_cnr[both] / second.unbiased_cnr[both]
            folder.write_map(space, second.f, "F", df=second.df, acq="second")
            folder.write_map(space, second.cnr, "cnr", acq="second")
            self._results["ratio_map"] = folder.write_map(space, np.nan_to_num(ratio), "cnrratio")
            numbers["median_cnr_ratio"] = np.median(ratio[both]) if both.any() else np.nan
        return numbers, (first, ratio)
