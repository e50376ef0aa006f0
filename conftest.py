"""Settings for the tests and the doctests."""

import os

from hypothesis import settings

os.environ["NIPYPE_NO_ET"] = "1"
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
