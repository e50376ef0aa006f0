"""Every picture of a map. Each takes the map's `Space` and its values as `Panel`.

`map_figure` draws any space. `glass_blocks` and `viewer_blocks` add to it for volumes, and return
nothing for other spaces.
"""

from nipype_power.reports.brain.figure import map_figure
from nipype_power.reports.brain.glass import glass_blocks
from nipype_power.reports.brain.panels import Panel
from nipype_power.reports.brain.viewer import viewer_blocks

__all__ = ["Panel", "glass_blocks", "map_figure", "viewer_blocks"]
