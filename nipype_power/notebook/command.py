"""A command, called with keywords. They are its flags, so that the two cannot differ."""

import argparse
import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from nipype_power.cli.app import add_command
from nipype_power.errors import InputError, RunError
from nipype_power.options.naming import with_flags, with_traits


class _RaisingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}.")


class Command:
    """The keywords of one command, and the means to run it in this process."""

    def __init__(self, name: str, positional: str) -> None:
        """Take ``positional`` as the keyword of the input that has no flag, if there is one."""
        self.name, self._parser = name, _RaisingParser(prog=name, add_help=False)
        add_command(self._parser, name)
        self.actions = {
            _flag(action)[2:].replace("-", "_") or positional: action
            for action in self._parser._actions
        }

    def takes_files(self, keyword: str) -> bool:
        """Tell whether a keyword names files, in whose place objects may stand."""
        action = self.actions[keyword]
        return action.metavar == "FILE" or not action.option_strings

    def known(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings that are not None. A node's name for one, such as seed, does too."""
        keyword_of = {action.dest: keyword for keyword, action in self.actions.items()}
        keyword_of |= {keyword: keyword for keyword in self.actions}
        for name in settings.keys() - keyword_of.keys():
            hint = "".join(f" Did you mean '{x}'?" for x in get_close_matches(name, keyword_of, 1))
            raise TypeError(f"{self.name}() has no argument '{name}'.{hint}")
        return {keyword_of[name]: value for name, value in settings.items() if value is not None}

    def run(self, settings: Mapping[str, Any]) -> None:
        """Run the command on `known` settings, whose files are paths."""
        try:
            arguments = self._parser.parse_args(self._command_line(settings))
            arguments.prints_answer = False
            arguments.run(arguments)
        except (InputError, RunError) as error:
            flagged = with_flags(str(error), self._parser.get_default("flag_of"))
            raise type(error)(with_traits(flagged, self.actions)) from None

    def _command_line(self, settings: Mapping[str, Any]) -> list[str]:
        flags: list[str] = []
        positional: list[str] = []
        for keyword, value in settings.items():
            action = self.actions[keyword]
            if action.option_strings:
                flags += _flag_words(action, value)
            else:
                positional += _texts(value)
        return [*flags, "--", *positional] if positional else flags

    def describe(self, leading: Sequence[inspect.Parameter]) -> tuple[inspect.Signature, str]:
        """Return a signature with every keyword, and numpydoc entries for all but the leading."""
        parameters, entries = list(leading), []
        for keyword, action in self.actions.items():
            if keyword not in {parameter.name for parameter in leading}:
                default = None if action.default in ([], ()) else action.default
                parameters.append(
                    inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=default)
                )
                text = with_traits(str(action.help).replace("%%", "%"), self.actions)
                text = text.replace("`", "").replace("*", r"\*")  # not markup
                kind = f" : {{{', '.join(map(repr, action.choices))}}}" if action.choices else ""
                entries.append(f"{keyword}{kind}\n    {text[0].upper()}{text[1:]}.")
        return inspect.Signature(parameters), "\n".join(entries)


def _flag(action: argparse.Action) -> str:
    return next((flag for flag in action.option_strings if flag.startswith("--")), "")


def _texts(value: Any) -> list[str]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return [str(item) for item in value] if is_many else [str(value)]


def _flag_words(action: argparse.Action, value: Any) -> Iterator[str]:
    flag, texts = _flag(action), _texts(value)
    if action.nargs == 0:
        if bool(value) != action.default:
            yield flag if value else action.option_strings[-1]
    elif action.nargs is None and len(texts) != 1:
        raise InputError(f"{flag} takes one value, not {len(texts)}.")
    elif len(texts) == 1:
        yield f"{flag}={texts[0]}"
    elif texts:
        # After a space, a contrast such as -mean is not taken for a flag.
        yield from [flag, *(f" {text}" if text.startswith("-") else text for text in texts)]
