"""Parse the command line, run the command, and turn a user's mistake into a plain message."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import takewhile
from types import ModuleType
from typing import Any, NoReturn

from nipype_power import __version__
from nipype_power.cli import commands
from nipype_power.cli.help import lead_with_examples
from nipype_power.cli.process import prepare_process
from nipype_power.errors import InputError, RunError
from nipype_power.options.naming import with_flags


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\nSee '{self.prog} --help'.\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Name a mistyped flag before anything that is missing because of it."""
        if not self._subparsers:  # the command's own parser
            for word in takewhile(lambda word: word != "--", args):
                self._refuse_unknown(word.partition("=")[0])
        return super().parse_known_args(args, namespace)

    def _refuse_unknown(self, word: str) -> None:
        known = self._option_string_actions
        is_flag = word.startswith("--") and " " not in word
        if is_flag and not any(flag.startswith(word) for flag in known):  # it may be abbreviated
            closest = get_close_matches(word, known, 1)
            hint = f". Did you mean {closest[0]}?" if closest else ""
            self.error(f"unrecognized arguments: {word}{hint}")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser, with a command for each module of `nipype_power.cli.commands`."""
    parser = _Parser(
        prog="nipype-power",
        description="Would my fMRI result replicate, and how much data do I need?",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        summary = _module(found.name).__doc__
        command = subparsers.add_parser(found.name, help=summary, description=summary)
        add_command(command, found.name)
        lead_with_examples(command, found.name)
    return parser


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"{commands.__name__}.{name}")


def add_command(parser: argparse.ArgumentParser, name: str) -> None:
    """Give a parser the flags of a command, and its ``run``."""
    _module(name).add_arguments(parser)
    flag_of = {each.dest: each.option_strings[0] for each in parser._actions if each.option_strings}
    parser.set_defaults(run=_module(name).run, flag_of=flag_of, prints_answer=True)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the process's command line, or ``argv``, and return the exit status."""
    if argv is None:
        prepare_process()
    arguments = build_parser().parse_args(argv)
    os.environ["NIPYPE_NO_ET"] = "1"  # or Nipype asks a server for its latest version
    try:
        return arguments.run(arguments) or 0
    except (InputError, RunError, OSError) as error:
        print(f"nipype-power: error: {with_flags(str(error), arguments.flag_of)}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("nipype-power: interrupted. Run the same command to resume.", file=sys.stderr)
        return 130
