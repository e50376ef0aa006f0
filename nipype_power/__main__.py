"""Run the command as ``python -m nipype_power``."""

import sys

from nipype_power.cli import main

if __name__ == "__main__":
    sys.exit(main())
