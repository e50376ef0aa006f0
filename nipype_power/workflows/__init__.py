"""Workflow builders. Each has an ``inputnode`` and an ``outputnode``, and only connects nodes."""

from nipype_power.workflows.pls import init_pls_wf
from nipype_power.workflows.regression import init_regression_wf
from nipype_power.workflows.similarity import init_similarity_wf
from nipype_power.workflows.stability import init_stability_wf

__all__ = ["init_pls_wf", "init_regression_wf", "init_similarity_wf", "init_stability_wf"]


def __getattr__(name: str):  # type: ignore[no-untyped-def]  # noqa: ANN202
    import importlib
    import pkgutil

    if name[0].isupper() or name.startswith(("init_", "simulate_")):
        for found in pkgutil.iter_modules(__path__):
            module = importlib.import_module(f"{__name__}.{found.name}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(name)
