"""Testing a first study's findings in a second sample."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File

from nipype_power.errors import InputError, name_some
from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.specs import AnalysisOutputSpec, InputFile, with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.interfaces.study_size import StudySize
from nipype_power.io.digests import leaves
from nipype_power.io.features import match_study
from nipype_power.io.first_study.claims import Claim, ClaimedEffect, Correspondence
from nipype_power.io.first_study.extent import extent_of
from nipype_power.io.first_study.folder import RESULTS, FirstFolder, files_read, is_folder
from nipype_power.io.first_study.model import ReplicationPlan, plan_replication
from nipype_power.io.first_study.overlap import refuse_knaccuracy_maps, refuse_known_people
from nipype_power.io.first_study.paper import read_paper
from nipype_power.io.first_study.stored import read_stored
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.study import Study, design_arguments, layout_of
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.findings import Finding
from nipype_power.methods.group_contrast import group_contrast
from nipype_power.methods.regression import regress
from nipype_power.methods.replication.comparison import FirstTest, pool
from nipype_power.methods.replication.patterns import cell_weights, regress_on_composite
from nipype_power.methods.replication.retest import Analyze, Retest, holm, retest_findings
from nipype_power.options import ReadingOptions
from nipype_power.options.declaration import refuse_set
from nipype_power.options.replication import PaperOptions, ReplicationInputs, ReplicationOptions

_COPIES_OF_MAPS = 1.1
_COPIES_OF_MEMBERS = 2  # the findings' members are taken out, and residualized
_COPIES_OF_MEANS = 4  # each finding's mean and its residuals, in double precision
_BYTES_PER_FEATURE = 200  # the first study's maps, and where each feature lies in the other study
_BYTES_PER_FINDING = 4000
_ROWS_IN_JSON = 100
_UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class _FileOrResults(InputFile):
    """A file. An output folder stands for its results file."""

    def validate(self, objekt: Any, name: str, value: Any, return_pathlike: bool = False) -> Any:
        is_dir = isinstance(value, str | Path) and Path(value).is_dir()
        return super().validate(objekt, name, Path(value, RESULTS) if is_dir else value)


@with_inputs(ReplicationInputs)
@with_options(ReplicationOptions)
class _ReplicationInputSpec(StudyInputSpec):
    first_result = _FileOrResults(
        mandatory=True,
        desc="the output folder or results_file of a regression, contrast or PLS; or a paper's "
        "thresholded map or table of coordinates",
    )

    def found_files(self) -> list[str]:
        first = filter(None, leaves(self.first_result))
        return super().found_files() + [path for own in first for path in files_read(own)]


class _ReplicationOutputSpec(AnalysisOutputSpec):
    findings_table = File(desc="each finding's effects in both samples, its p and its verdict")
    n_findings = from_results(int, "replication.n_findings", "findings that were tested")
    n_replicated = from_results(int, "replication.n_replicated", "those that replicated")


class Replication(Analysis):
    """Test the findings of a first analysis, or of a paper, in a second sample.

    The findings, their signs and the model are those that the first analysis fixed.

    Examples
    --------
    >>> Replication(reused_ids=True).inputs.alpha
    0.05
    """

    input_spec = _ReplicationInputSpec
    output_spec = _ReplicationOutputSpec
    task = "Reading maps"

    def working_gb(self) -> float:
        """Count the maps, and the work on the findings' members."""
        inputs = self.inputs
        extent = extent_of(inputs.first_result, inputs.image_files(), inputs.given("surfaces", ()))
        copies = _COPIES_OF_MEMBERS * extent.members + _COPIES_OF_MEANS * extent.findings
        per_feature = _BYTES_PER_FEATURE + _BYTES_PER_FINDING * extent.findings
        return StudySize.of(inputs).peak_gb(_COPIES_OF_MAPS + copies, per_feature)

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.replication import replication_report

        options, reading = map(self.inputs.options, (ReplicationOptions, ReadingOptions))
        path = self.inputs.first_result
        first = FirstFolder.open(path) if is_folder(path) else None
        plan = plan_replication(self.inputs.data(), first, reading)
        cohort = match_study(plan.inputs, reading, infer_condition=not plan.inputs.behavior)
        cohort.design.check()
        has_ids = False
        if first:
            refuse_set(self.inputs.options(PaperOptions), "is for a paper's map or table")
            has_ids = refuse_known_people(first, cohort, reused_ids=options.reused_ids)
        study = self.inputs.read_study(cohort)
        effects, link = self._read_findings(first, plan, study)
        rows = _compare(_chosen(effects, options), study, plan, options, self.inputs.seed)
        self._results["findings_table"] = folder.write_rows("findings", rows)

        about_first = {
            "source": first.kind if first else "paper",
            "name": first.path.name if first else Path(path).name,
            "n_participants": effects[0].test.n,
            "resampled": bool(link and link.resampled),
            "ids_compared": has_ids and not options.reused_ids,
            "model_changes": plan.changes,
        }
        counts = {
            "n_findings": len(rows),
            "n_replicated": sum(row["replicated"] for row in rows),
            "findings": rows[:_ROWS_IN_JSON],
        }
        settings = options.as_dict() | {"tested": list(plan.tested.values())}
        return Findings(
            {"replication": counts, "first_study": about_first}
            | study.summary()
            | {"settings": settings},
            lambda: replication_report(study, rows, about_first, options),
        )

    def _read_findings(
        self, first: FirstFolder | None, plan: ReplicationPlan, study: Study
    ) -> tuple[list[ClaimedEffect], Correspondence | None]:
        """Return the findings with the second sample's features as their members."""
        if first is None:
            options = self.inputs.options(PaperOptions)
            paths = [self.inputs.first_result, *self.inputs.given("first_files", ())]
            claims, is_z, found = read_paper(paths, study.space, options)
            test = FirstTest(n=options.first_n, heights_are_z=is_z)
            return [ClaimedEffect(name=next(iter(plan.tested)), claims=claims, test=test)], found
        space, effects = read_stored(first, plan.tested, study.space, self.inputs.seed)
        link = Correspondence.of(space, study.space)
        refuse_knaccuracy_maps(first, study, link.in_second)
        return [replace(own, claims=list(map(link.place, own.claims))) for own in effects], link


def _chosen(effects: list[ClaimedEffect], options: ReplicationOptions) -> list[ClaimedEffect]:
    numbers = sorted({claim.number for effect in effects for claim in effect.claims})
    if unknown := sorted(set(options.findings) - set(numbers)):
        raise InputError(f"There is no finding {unknown[0]}. Choose from {name_some(numbers, 12)}.")
    wanted = set(options.findings or numbers)
    effects = [
        replace(effect, claims=[claim for claim in effect.claims if claim.number in wanted])
        for effect in effects
    ]
    claims = [claim for effect in effects for claim in effect.claims]
    if not any(claim.is_covered for claim in claims):
        raise InputError(
            "The second sample covers none of the findings: it has data for at most "
            f"{max(claim.coverage for claim in claims):.0%} of one. Check that both studies are in "
            "the same space, and check --mask."
        )
    return effects


def _analysis(effect: ClaimedEffect, study: Study, plan: ReplicationPlan) -> Analyze:
    """Return what fits the first study's model to features of the second sample."""
    design, settings = study.design, plan.settings
    scores = dict(zip(plan.inputs.behavior, design.matrix("behavior").T, strict=True))
    cells = partial(group_contrast, **design_arguments(study), **settings)
    if any(measure for _, _, measure in effect.saliences):
        measures = {name: scores[own] for name, own in plan.tested.items()}
        known: dict[str, Any] = {"saliences": effect.saliences, "measures": measures}
        return partial(regress_on_composite, layout=layout_of(study), **known, **settings)
    if effect.saliences:
        return partial(cells, contrast=cell_weights(effect.saliences, layout_of(study)))
    tested = plan.tested[effect.name]
    if scores:
        model: dict[str, Any] = design.model_arguments()
        return partial(regress, behavior=scores[tested], **model, **settings)
    return partial(cells, contrast=tested, confound_names=design.regressor_names())


def _retests(
    effect: ClaimedEffect, study: Study, analyze: Analyze, n_permutations: int, seed: int
) -> list[Retest | None]:
    """Test each of an effect's findings; None stands for one that the sample does not cover."""
    covered, values = [claim for claim in effect.claims if claim.is_covered], study.brain
    features = [claim.members for claim in covered]
    if covered and covered[0].weights is not None:
        values = np.column_stack([claim.scores(study.brain) for claim in covered])
        features = [np.array([column]) for column in range(len(covered))]
    findings = [
        Finding(members, members[0], claim.sign, math.nan, claim.effect_size)
        for members, claim in zip(features, covered, strict=True)
    ]
    found = iter(
        retest_findings(findings, values, analyze, n_permutations=n_permutations, seed=seed)
    )
    return [next(found) if claim.is_covered else None for claim in effect.claims]


def _compare(
    effects: list[ClaimedEffect],
    study: Study,
    plan: ReplicationPlan,
    options: ReplicationOptions,
    seed: int,
) -> list[dict[str, Any]]:
    """Return a row for each finding; the correction covers those of all effects."""
    retests = []
    for effect in effects:
        analyze = _analysis(effect, study, plan)
        retests += _retests(effect, study, analyze, options.n_permutations, seed)
    corrected = iter(holm(np.array([retest.p_uncorrected for retest in retests if retest])))
    retests = [retest and replace(retest, p=float(next(corrected))) for retest in retests]
    claims = [(effect, claim) for effect in effects for claim in effect.claims]
    return [
        _row(effect, claim, retest, len(study.participants), options.alpha)
        for (effect, claim), retest in zip(claims, retests, strict=True)
    ]


def _row(
    effect: ClaimedEffect, claim: Claim, retest: Retest | None, n_second: int, alpha: float
) -> dict[str, Any]:
    """Return a finding's row of ``findings.tsv``."""
    test = effect.test.completed(retest, n_second) if retest else effect.test
    coherence = retest.coherence if retest else 1
    expected = claim.expected or test.expected(claim.heights, coherence)
    pooled = pool(expected, retest.effect_size) if expected and retest else _UNKNOWN
    detectable = test.detectable(expected)
    verdict = retest.verdict(detectable, alpha) if retest else "not covered"
    return {
        "contrast": effect.name,
        "finding": claim.number,
        "sign": claim.sign,
        **(retest.effect_size if retest else _UNKNOWN).named("effect_size"),
        "effect_size_type": retest and retest.effect_size_type,
        "p": retest and retest.p,
        "p_uncorrected": retest and retest.p_uncorrected,
        "replicated": verdict == "replicated",
        "verdict": verdict,
        **test.reported(claim.effect_size, claim.heights, coherence).named("first_effect_size"),
        **(expected or _UNKNOWN).named("expected_effect_size"),
        **pooled.named("pooled_effect_size"),
        "detectable_effect_size": claim.sign * detectable,
        "replication_probability": claim.probability,
        "n_features": len(claim.members),
        "coverage": claim.coverage,
        "peak": claim.place,
    }
