"""Power curves from simulated studies: choose the sample sizes, run them, and join the results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.jobs import Job
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas, stage
from nipype_power.methods.power.curves import PlaceCurves
from nipype_power.methods.power.formula import sample_sizes
from nipype_power.methods.power.scenarios import Scenario
from nipype_power.methods.power.studies import Detections, Simulator

_SCOUTS = 15  # studies of each size, in the search for where a curve rises
_SCOUTING_STEP, _LADDER_STEP = 1.7, 1.35
_SMOOTHING = 0.25  # SD of the kernel, in log n
_LOW_POWER = 0.35
_FRACTION_FOR_ALTERNATIVES = 0.25
_LARGEST_RATIO = 50


class Task(NamedTuple):
    """The studies of one size in one scenario. An alternative scales the first one's effect."""

    scenario: int
    factor: float
    n: int


@dataclass(frozen=True)
class Simulation:
    """The work behind some power curves, as tasks that can run anywhere and in any order.

    Attributes
    ----------
    simulator : Simulator
    scenarios : sequence of Scenario
        The answer is about the first place of the first.
    tasks : sequence of Task
    seed : int
    """

    simulator: Simulator
    scenarios: Sequence[Scenario]
    tasks: Sequence[Task]
    seed: int

    @classmethod
    @single_threaded_blas()
    def of(
        cls,
        simulator: Simulator,
        scenarios: Sequence[Scenario],
        factors: Sequence[float] = (),
        *,
        seed: int,
        num_threads: int = 1,
        progress: Progress = no_progress,
    ) -> "Simulation":
        """Find the sample sizes at which each curve rises, from a few studies.

        The first scenario is also planned with its effect multiplied by each of the ``factors``.
        """
        curves = [(index, 1.0) for index in range(len(scenarios))] + [(0, own) for own in factors]
        tasks = []
        for number, (index, factor) in enumerate(curves):
            scenario = scenarios[index].scaled(factor)
            if scenario.place_ratios.any():
                rising = _rising_sizes(simulator, scenario, seed, num_threads)
                ladder = _ladder(simulator, *rising, whole=factor == 1)
                tasks += [Task(index, factor, n) for n in ladder]
            progress((number + 1) / len(curves))
        return cls(simulator, scenarios, tasks, seed)

    @single_threaded_blas()
    def run(
        self, job: Job | None = None, *, num_threads: int = 1, progress: Progress = no_progress
    ) -> list[Detections]:
        """Run the tasks, or with a ``job`` its share of them."""
        ends = np.cumsum([0, *map(self.n_studies, self.tasks)])

        def run_task(number: int) -> Detections:
            task = self.tasks[number]
            scenario = self.scenarios[task.scenario].scaled(task.factor)
            return self.simulator.run(
                scenario.ratios,
                scenario.places,
                task.n,
                self.n_studies(task),
                planned_only=task.factor != 1,
                seed=self.seed,
                num_threads=num_threads,
                progress=stage(progress, *ends[number : number + 2] / ends[-1]),
            )

        return list((job or Job()).map(run_task, range(len(self.tasks))))

    def n_studies(self, task: Task) -> int:
        """Return how many studies a task runs. An alternative effect gets fewer."""
        fraction = 1 if task.factor == 1 else _FRACTION_FOR_ALTERNATIVES
        return max(round(fraction * self.simulator.options.n_studies), 2 * _SCOUTS)

    def places(self, done: Sequence[Detections]) -> list[PlaceCurves]:
        """Return the curves of all scenarios' places, given the results of all tasks."""
        first, *others = (
            place for index in range(len(self.scenarios)) for place in self._curves(done, index, 1)
        )
        factors = dict.fromkeys(task.factor for task in self.tasks if task.factor != 1)
        scaled = [self._curves(done, 0, factor)[0] for factor in factors]
        return [replace(first, alternatives=scaled), *others]

    def power_map(self, done: Sequence[Detections], n: int) -> Array:
        """Return each feature's chance to be significant, for ``n`` of the options' sizes."""
        if (task := Task(0, 1, n)) in self.tasks:
            return done[self.tasks.index(task)].by_feature
        return np.zeros(len(self.scenarios[0].ratios))

    def _curves(self, done: Sequence[Detections], index: int, factor: float) -> list[PlaceCurves]:
        design, options = self.simulator.design, self.simulator.options
        scenario, n = self.scenarios[index].scaled(factor), sample_sizes(design, options)
        own = {t.n: done[i] for i, t in enumerate(self.tasks) if t[:2] == (index, factor)}
        tests = self.simulator.tests if factor == 1 else self.simulator.tests[:1]
        n = n[(n >= min(own)) & (n <= max(own))] if own else n

        def curves(name: str, place: int) -> dict[str, Array]:
            if not scenario.place_ratios[place]:
                return dict.fromkeys(tests, np.zeros(len(n)))
            values = np.array([getattr(found, name)[:, place] for found in own.values()]).T
            return {t: _rising(n, list(own), row) for t, row in zip(tests, values, strict=True)}

        effects = design.as_effect_size(scenario.place_ratios).tolist()
        found = []
        for place, members in enumerate(scenario.places):
            power, proportions = curves("power", place), curves("proportion_found", place)
            proportions = {test: np.minimum(own, power[test]) for test, own in proportions.items()}
            target = options.target_power
            found.append(PlaceCurves(members, effects[place], n, power, proportions, target))
        return found


def _rising(x: Array, knots: Sequence[float] | Array, chances: Array) -> Array:
    """Smooth chances by local lines, where power is nearly straight: probits against √x."""
    probits = special.ndtri(chances.clip(0.001, 0.999))
    precision = np.exp(-(probits**2)) / (special.ndtr(probits) * special.ndtr(-probits))
    nearness = np.exp(-0.5 * (np.log(np.divide.outer(x, knots)) / _SMOOTHING) ** 2)
    weights = precision * nearness + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    centers = weights @ np.sqrt(knots)
    offsets = np.sqrt(knots) - centers[:, None]
    slopes = divide((weights * offsets) @ probits, (weights * offsets**2).sum(axis=1))
    fitted = weights @ probits + slopes.clip(min=0) * (np.sqrt(x) - centers)
    return special.ndtr(np.maximum.accumulate(fitted))


def _rising_sizes(
    simulator: Simulator, scenario: Scenario, seed: int, num_threads: int
) -> tuple[int, int]:
    """Return a sample size with low power at all places, and one with high power or the largest."""
    design, options = simulator.design, simulator.options
    largest, low = design.check_sizes(options), design.min_n
    enough, n = max(options.target_power, 0.9), min(2 * design.min_n, largest)
    while True:
        power = simulator.run(
            *(scenario.ratios, scenario.places, n, _SCOUTS),
            planned_only=True,
            seed=seed,
            num_threads=num_threads,
        ).power[0, scenario.place_ratios != 0]
        if n == largest or power.min() >= enough:
            return low, n
        if power.max() <= min(_LOW_POWER, options.target_power / 3):
            low = n
        n = min(round(n * _SCOUTING_STEP), largest)


def _ladder(simulator: Simulator, low: int, high: int, *, whole: bool) -> list[int]:
    """Return the sizes to simulate. A ``whole`` curve also has those that the options name."""
    options = simulator.options
    # One more step, since a few studies may pass by chance, and other tests need more.
    beyond = min(round(high * _SCOUTING_STEP), simulator.design.check_sizes(options))
    n_steps = int(np.ceil(np.log(high / low) / np.log(_LADDER_STEP)))
    steps = np.geomspace(low, high, n_steps + 1).round().astype(int).tolist()
    named = options.reported_sizes if whole else ()
    inner = [n for n in steps[1:] if all(abs(np.log(n / size)) > 0.12 for size in named)]
    return sorted({low, *inner, *named, beyond})


@single_threaded_blas()
def detectable_effect(
    simulator: Simulator,
    scenario: Scenario,
    n: int,
    *,
    seed: int,
    num_threads: int = 1,
    progress: Progress = no_progress,
) -> float:
    """Return the effect size at which ``n`` participants have the target power in the first place.

    The ``scenario`` gives the effect's shape and direction; its size does not matter.
    """
    target, n_studies = simulator.options.target_power, simulator.options.n_studies

    def power(factor: float, count: int) -> float:
        found = simulator.run(
            *(factor * scenario.ratios, scenario.places[:1], n, count),
            planned_only=True,
            seed=seed,
            num_threads=num_threads,
        )
        return float(found.power[0, 0])

    low, high = np.array([0.2 / np.sqrt(n), _LARGEST_RATIO]) / abs(scenario.place_ratios[0])
    if power(high, 2 * _SCOUTS) < target:
        raise InputError(f"With {n} participants this test detects no effect. Raise --fixed-n.")
    # The same studies serve each effect, so their power rises with it.
    while high / low > 1.1:
        middle = np.sqrt(low * high)
        low, high = (low, middle) if power(middle, 2 * _SCOUTS) >= target else (middle, high)
    chances = {high: power(high, n_studies)}
    step = 1.15 if chances[high] < target else 1 / 1.15
    while not min(chances.values()) < target <= max(chances.values()) and len(chances) < 20:
        progress(1 - 0.5 ** len(chances))
        high *= step
        chances[high] = power(high, n_studies)
    factors = np.array(sorted(chances))
    between = np.geomspace(factors[0], factors[-1], 200)
    curve = _rising(between**2, factors**2, np.array([chances[factor] for factor in factors]))
    ratio = np.interp(target, curve, between) * abs(scenario.place_ratios[0])
    return float(simulator.design.as_effect_size(ratio))
