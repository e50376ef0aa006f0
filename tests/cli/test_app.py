import subprocess
import sys

import pytest

from nipype_power.cli import main
from nipype_power.cli.app import build_parser

COMMANDS = build_parser()._subparsers._group_actions[0].choices


def test_help_does_not_import_the_scientific_stack():
    started = [sys.executable, "-X", "importtime", "-m", "nipype_power", "--help"]
    printed = subprocess.run(started, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in printed.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "nipype", "scipy", "matplotlib"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert "--output-dir" in capsys.readouterr().out or name == "verify"
    assert all(action.help for action in COMMANDS[name]._actions)
