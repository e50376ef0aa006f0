"""Power and sample-size maps."""

from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.jobs import SplitAnalysis
from nipype_power.interfaces.power.inputs import PowerInputSpec
from nipype_power.interfaces.power.memory import power_gb, simulation_gb
from nipype_power.interfaces.power.planning import SCOUTING_PROGRESS, plan_study
from nipype_power.interfaces.power.results import summarize, write_curves, write_maps
from nipype_power.interfaces.specs import AnalysisOutputSpec
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.power.plan import StudyPlan
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import stage
from nipype_power.methods.power.simulation import Simulation
from nipype_power.methods.power.studies import Detections

_Prepared = tuple[StudyPlan, Simulation | None]


class _PowerOutputSpec(AnalysisOutputSpec):
    effect_map = File(desc="the d, f or r that is planned for; of a pilot, a lower bound")
    power_maps = traits.List(File(), desc="power of the ball, one map for each of the sizes")
    single_voxel_power_maps = traits.List(File(), desc="power of the voxel alone")
    sample_size_map = File(desc="participants to recruit for the target power, or not_reached")
    df_map = File(desc="error degrees of freedom for the target power, or not_reached")
    not_reached = traits.Int(desc="marks voxels that miss the target; above every sample size")
    power_curve_file = File(desc="power at the best place, and the detectable effect, for each n")
    peak_curves_file = File(desc="power curves of a pilot's strongest effects")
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

    input_spec = PowerInputSpec
    output_spec = _PowerOutputSpec
    task = "Power"
    _is_prepared = False  # true of the node that `AnalysisBlock` takes over

    def working_gb(self) -> float:  # noqa: D102
        if self._is_prepared or self.inputs.given("prepared_file"):
            return simulation_gb(self.inputs, self.num_threads)
        return power_gb(self.inputs, self.num_threads)

    def prepare(self) -> _Prepared:  # noqa: D102
        self._is_prepared = True
        return plan_study(self.inputs, self.run_arguments())

    def fit(self, prepared: _Prepared, job: Job) -> list[Detections]:  # noqa: D102
        if not (simulation := prepared[1]):
            return []
        progress = stage(self.show_progress, SCOUTING_PROGRESS, 1)
        return simulation.run(job, num_threads=self.num_threads, progress=progress)

    def _conclude(
        self, folder: OutputFolder, prepared: _Prepared, fitted: list[Detections]
    ) -> Findings:
        from nipype_power.reports.power.grant import grant_paragraph
        from nipype_power.reports.power.report import power_report
        from nipype_power.reports.references import cited_in

        self._is_prepared = False
        plan, simulation = prepared
        if simulation:
            plan = plan.with_results(simulation, fitted)
        grant = grant_paragraph(plan)
        with_references = "\n\n".join([grant, *cited_in(grant)]) + "\n"
        folder.add("grant_paragraph.txt").write_text(with_references, encoding="utf-8")
        self._results.update(
            write_maps(folder, plan) | write_curves(folder, plan), grant_text=grant
        )
        results = {
            "power": summarize(plan) | {"grant_paragraph": grant},
            **plan.evidence.summary(),
            "settings": plan.options.as_dict() | plan.effect_options.as_dict(),
        }
        return Findings(results, lambda: power_report(plan))
