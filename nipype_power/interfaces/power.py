"""Power and sample-size maps."""

from typing import Any

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.jobs import SplitAnalysis, SplitInputSpec
from nipype_power.interfaces.power_inputs import PowerInputSpec
from nipype_power.interfaces.power_results import alternatives_summary, write_curves
from nipype_power.interfaces.power_simulation import (
    plan_region_means,
    plan_simulation,
)
from nipype_power.interfaces.specs import AnalysisOutputSpec
from nipype_power.io.evidence import Evidence, smoothness_as_json
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.power_plan import CurvesPlan
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import stage
from nipype_power.methods.power import PowerResult, power_from_effect, power_from_pilot
from nipype_power.methods.power.literature import StatedEffect
from nipype_power.methods.power.places import Place, peak_places, region_places
from nipype_power.methods.power.result import to_recruit
from nipype_power.methods.power.sensitivity import influential_participant
from nipype_power.methods.power.simulation import Simulation
from nipype_power.methods.power.studies import Detections
from nipype_power.options.power import EffectOptions, PowerOptions

_N_PEAKS = 5
_ANY_EFFECT = 0.5


class _PowerInputSpec(PowerInputSpec, SplitInputSpec):
    pass


_Prepared = tuple[Evidence, VolumeSpace] | tuple[CurvesPlan, Simulation | None]


class _PowerOutputSpec(AnalysisOutputSpec):
    effect_map = File(desc="the d, f or r that is planned for; of a pilot, a lower bound")
    power_maps = traits.List(File(), desc="power of the ball, one map for each of the sizes")
    single_voxel_power_maps = traits.List(File(), desc="power of the voxel alone")
    sample_size_map = File(desc="participants to recruit for the target power, or not_reached")
    df_map = File(desc="error degrees of freedom for the target power, or not_reached")
    not_reached = traits.Int(desc="marks voxels that miss the target; above every sample size")
    power_curve_file = File(desc="power at the best place, and the detectable effect, for each n")
    peak_curves_file = File(desc="power curves of a pilot's most promising places")
    region_curves_file = File(desc="power curves of the regions")
    grant_text = traits.Str(desc="the paragraph for a grant")
    analysis_mask = File(desc="the search volume")
    sample_size = from_results(
        int, "power.sample_size", "participants to analyze; None if no number reaches the target"
    )
    to_recruit = from_results(
        int, "power.to_recruit", "participants to recruit, allowing for dropout"
    )
    planned_effect_size = from_results(float, "power.effect_size", "the d, f or r that this is for")


class RFTPower(SplitAnalysis[_Prepared, list[Detections]]):
    """Find the power and sample size of a study, for the test that it will run.

    It starts from a pilot's images, from its statistic map, from a published peak, or from a stated
    effect size. The voxel test in a volume takes seconds and gives all outputs. Other tests are
    simulated, and give the curves, the text, and the maps of the effect and of single features.

    Examples
    --------
    >>> power = RFTPower(effect_size=0.3, design="correlation", fwhm_mm=[8])
    >>> power.inputs.target_power
    0.8
    """

    input_spec = _PowerInputSpec
    output_spec = _PowerOutputSpec
    task = "Power"

    def working_gb(self) -> float:  # noqa: D102
        return self.inputs.working_gb()

    def prepare(self) -> _Prepared:  # noqa: D102
        options, evidence = self.inputs.options(PowerOptions), self.inputs.read_evidence()
        space = self.inputs.search_space(evidence)
        if options.region_mean:
            return plan_region_means(self.inputs, evidence, space), None
        if options.inference == "voxel" and isinstance(space, VolumeSpace):
            return evidence, space
        return plan_simulation(self.inputs, evidence, space, self.run_arguments(of=10))

    def fit(self, prepared: _Prepared, job: Job) -> list[Detections]:  # noqa: D102
        if not isinstance(simulation := prepared[1], Simulation):
            return []
        progress = stage(self.show_progress, 0.1, 1)
        return simulation.run(job, num_threads=self.num_threads, progress=progress)

    def _conclude(
        self, folder: OutputFolder, prepared: _Prepared, fitted: list[Detections]
    ) -> Findings:
        if isinstance(prepared[0], Evidence):
            return self._plan_voxel_test(folder, *prepared)
        plan, simulation = prepared
        if simulation:
            plan = plan.with_results(simulation, fitted)
        from nipype_power.reports.power_comparison import comparison_report
        from nipype_power.reports.power_tests import grant_for_test

        headline, outputs = write_curves(folder, plan)
        self._results.update(outputs)
        results = self._summary(folder, headline, grant_for_test(plan), plan.evidence, plan.stated)
        return Findings(results, lambda: comparison_report(plan))

    def _summary(
        self,
        folder: OutputFolder,
        headline: dict[str, Any],
        grant: str,
        evidence: Evidence,
        stated: StatedEffect | None,
    ) -> dict[str, Any]:
        """Write the grant's paragraph, and return the content of ``results.json``."""
        from nipype_power.reports.power_grant import with_references

        self._results["grant_text"] = grant
        folder.add("grant_paragraph.txt").write_text(with_references(grant), encoding="utf-8")
        options, effect = self.inputs.options(PowerOptions), self.inputs.options(EffectOptions)
        if stated and options.fixed_n:
            headline["detectable_effect"] = stated.size
            headline["sample_size"] = options.fixed_n
            headline["to_recruit"] = int(to_recruit(options.fixed_n, options.dropout))
        power = headline | {"grant_paragraph": grant}
        return {
            "power": power,
            **evidence.summary(),
            "settings": options.as_dict() | effect.as_dict(),
        }

    def _plan_voxel_test(
        self, folder: OutputFolder, evidence: Evidence, space: VolumeSpace
    ) -> Findings:
        from nipype_power.reports.power import power_report
        from nipype_power.reports.power_plan import StudyPlan
        from nipype_power.reports.power_text import grant_paragraph

        atlas, cautions = self.inputs.regions(space)
        options, evidence = self.inputs.options(PowerOptions), evidence.with_cautions(cautions)
        settings = {"voxel_mm": space.grid.voxel_mm, "options": options, **self.run_arguments()}
        influential, stated = None, None
        if evidence.pilot:
            result = power_from_pilot(evidence.pilot, search_mask=space.mask, **settings)
            influential = influential_participant(evidence.pilot, result, seed=self.inputs.seed)
        else:
            assert evidence.smoothness is not None
            size = -_ANY_EFFECT if options.tail == "negative" else _ANY_EFFECT
            design = self.inputs.planned_design(evidence)
            # The table of power serves every effect size.
            size = abs(size) if design.numerator_df else size
            table = power_from_effect(
                size, space.mask, evidence.smoothness, design=design, **settings
            )
            stated = self.inputs.stated_effect(evidence, space, table.smallest_effect)
            result = table.with_effect(stated.size)
        peaks = peak_places(result, _N_PEAKS if evidence.pilot else 1)
        names = {region.number: region.name for region in atlas}
        regions = region_places(result, {r.number: r.members for r in atlas}) if atlas else []
        plan = StudyPlan(evidence, space, result, peaks, regions, influential, stated, names)

        self._write_maps(folder, space, result)
        self._write_curves(folder, result, peaks, regions)
        headline = {
            "design": result.design.name,
            "test": "voxel",
            **peaks[0].summary(result),
            **alternatives_summary(plan.alternatives, is_bound=bool(stated and stated.peak)),
            "not_reached": result.not_reached,
            "ball_voxels": result.ball.n_voxels,
            "search_voxels": result.volume.n_voxels,
            "resels": result.volume.resels,
            "smoothness": smoothness_as_json(result.ball.smoothness, space),
            "sizes": [result.summary(n) for n in options.reported_sizes],
            "peaks": [space.locate(peak.voxel) | peak.summary(result) for peak in peaks],
            "regions": [
                {"region": place.number, "name": names[place.number]} | place.summary(result)
                for place in regions
            ],
            "influential_participant": plan.influential_summary(),
        }
        results = self._summary(folder, headline, grant_paragraph(plan), evidence, stated)
        return Findings(results, lambda: power_report(plan))

    def _write_maps(self, folder: OutputFolder, space: VolumeSpace, result: PowerResult) -> None:
        sizes, mark = result.options.reported_sizes, result.not_reached
        needed = {
            "samplesize": result.to_recruit(result.sample_size),
            "df": result.design.df(result.sample_size),
        }
        sample_size_map, df_map = (
            folder.write_map(space, np.minimum(values, mark), stat, fill=mark)
            for stat, values in needed.items()
        )
        self._results.update(
            sample_size_map=sample_size_map,
            df_map=df_map,
            not_reached=mark,
            effect_map=folder.write_map(space, result.effect, "effect"),
            power_maps=[folder.write_map(space, result.power(n), "power", n=n) for n in sizes],
            single_voxel_power_maps=[
                folder.write_map(space, result.single_voxel_power(n), "voxelpower", n=n)
                for n in sizes
            ],
            analysis_mask=folder.write_mask(space),
        )

    def _write_curves(
        self, folder: OutputFolder, result: PowerResult, peaks: list[Place], regions: list[Place]
    ) -> None:
        curve = peaks[0].columns(result) | {
            "n_to_recruit": result.to_recruit(result.n).astype(int),
            "df": result.design.df(result.n),
            "threshold": result.thresholds,
            "detectable_effect": result.detectable_effect,
        }
        self._results["power_curve_file"] = folder.write_table("power_curve", curve)
        for output, kind, places in (
            ("peak_curves_file", "peak", peaks),
            ("region_curves_file", "region", regions),
        ):
            if places:
                parts = [{kind: [p.number] * len(result.n)} | p.columns(result) for p in places]
                columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
                self._results[output] = folder.write_table(f"{kind}_curves", columns)
