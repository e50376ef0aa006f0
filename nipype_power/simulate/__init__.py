"""Studies with a known truth, for the demo, the tests and the benchmarks."""

from nipype_power.simulate.study import SimulatedStudy, simulate_study

__all__ = ["SimulatedStudy", "simulate_study"]


def __getattr__(name: str):  # type: ignore[no-untyped-def]  # noqa: ANN202
    import importlib
    import pkgutil

    if name[0].isupper() or name.startswith(("init_", "simulate_")):
        for found in pkgutil.iter_modules(__path__):
            module = importlib.import_module(f"{__name__}.{found.name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(name)
