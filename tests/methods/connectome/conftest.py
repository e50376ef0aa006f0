from types import SimpleNamespace

import numpy as np
import pytest

from nipype_power.methods.connectome import connectivity, fisher_z
from nipype_power.simulate.timeseries import draw_scans


@pytest.fixture(scope="module")
def sample():
    """53 people and 12 parcels. The first two networks follow the score, the last two the age."""
    rng = np.random.default_rng(1)
    ability, error, age = rng.standard_normal((3, 53))
    series = list(draw_scans(0.3 + 0.3 * ability, 0.4 * age, 12, 120, rng))
    edges = np.array([fisher_z(connectivity(scan)) for scan in series])
    return SimpleNamespace(series=series, edges=edges, score=ability + 0.4 * error, age=age)
