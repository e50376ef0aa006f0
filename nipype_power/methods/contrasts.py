"""Contrasts written with names, such as ``heat - warmth``."""

import ast
import operator
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError, name_some
from nipype_power.methods.arrays import Array

Contrast = str | ArrayLike
"""An expression of names, or weights. Several rows, or parts joined by ``;``, make an F test."""

MEAN = "mean"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_WEIGHTS = re.compile(rf"[\s,]*(?:[+-]?{_NUMBER}(?:[\s,]+|$))+")
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def split_title(contrast: str) -> tuple[str, str]:
    """Return a contrast's title and its expression.

    >>> split_title("pain = heat - warmth"), split_title("a - b")
    (('pain', 'heat - warmth'), ('a - b', 'a - b'))
    """
    title, _, expression = contrast.rpartition("=")
    return (title or expression).strip(), expression.strip()


def contrast_titles(contrasts: Sequence[str]) -> list[str]:
    """Return the contrasts' titles, which must differ."""
    titles = [split_title(contrast)[0] for contrast in contrasts]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise InputError(f"Two contrasts are called '{twice[0]}'. Drop or rename one.")
    return titles


def contrast_weights(
    contrast: Contrast, labels: Sequence[tuple[str, ...]], *, only_by_name: Collection[str] = ()
) -> Array:
    """Return a contrast's weights, of shape (parts, effects).

    A name stands for the mean of the effects that carry it, ``a:b`` for the mean of those that
    carry both, and ``mean`` for the mean of all.

    Parameters
    ----------
    contrast : str or array
    labels : sequence of tuple of str
        The names that each effect carries.
    only_by_name : collection of str
        An effect with one of these names enters only where that name is written. Such effects
        come last, and plain weights may stop before them.

    Examples
    --------
    >>> cells = [("old", "0-back"), ("old", "2-back"), ("young", "0-back"), ("young", "2-back")]
    >>> contrast_weights("2-back - 0-back; (young - old:0-back) / 2", cells).tolist()
    [[-0.5, 0.5, -0.5, 0.5], [-0.5, 0.0, 0.25, 0.25]]
    """
    reader = _Reader(contrast, labels, frozenset(only_by_name))
    if isinstance(contrast, str):
        rows = [reader.read(part) for part in split_title(contrast)[1].split(";")]
    else:
        rows = [reader.fit(row) for row in np.atleast_2d(np.asarray(contrast, dtype=np.float64))]
    weights = np.array(rows)
    if not (np.isfinite(weights).all() and (np.abs(weights).max(axis=1) > 1e-12).all()):
        raise reader.error("has weights that are all 0, or not finite. Correct it.")
    return weights


class _Reader:
    def __init__(
        self, contrast: Contrast, labels: Sequence[tuple[str, ...]], only_by_name: frozenset[str]
    ) -> None:
        self._contrast, self._labels, self._only_by_name = contrast, labels, only_by_name
        self._names = list(dict.fromkeys(name for label in labels for name in label if name))

    def error(self, problem: str) -> InputError:
        shown = self._contrast if isinstance(self._contrast, str) else np.ravel(self._contrast)
        return InputError(f"The contrast '{shown}' {problem}")

    def fit(self, weights: Array) -> Array:
        plain = [label for label in self._labels if self._only_by_name.isdisjoint(label)]
        if len(weights) not in (len(plain), len(self._labels)):
            order = name_some((":".join(filter(None, label)) or MEAN for label in plain), 12)
            raise self.error(
                f"has {len(weights)} weights, but the design has {len(plain)} cells ({order}). "
                "Give one weight for each, or write the contrast with names."
            )
        return np.pad(weights, (0, len(self._labels) - len(weights)))

    def read(self, text: str) -> Array:
        text = text.replace("−", "-").strip()
        numbers = text.replace(",", " ").split()
        # With conditions named 1 and 2, "2 -1" is a difference; commas make it weights.
        named = "," not in text and all(number.lstrip("+-") in self._names for number in numbers)
        if _WEIGHTS.fullmatch(text) and not named:
            return self.fit(np.array(numbers, dtype=np.float64))
        # Names may hold spaces, digits and hyphens, so they are found before the arithmetic.
        name = "|".join(map(re.escape, sorted({*self._names, MEAN}, key=len, reverse=True)))
        factor = rf"(?<![\w.]){_NUMBER}\s*\*|/\s*{_NUMBER}"
        pattern = rf"{factor}|(?<![\w.])(?P<term>(?:{name})(?::(?:{name}))*)(?![\w.])"
        terms: dict[str, Array] = {}

        def stand_in(found: re.Match[str]) -> str:
            if found["term"] is None:
                return found[0]
            terms[key := f"_{len(terms)}"] = self._select(re.findall(name, found["term"]))
            return key

        expression = re.sub(pattern, stand_in, text)
        for word in re.findall(r"[\w.]+", expression):
            if word not in terms and not re.fullmatch(_NUMBER, word):
                known = name_some([*self._names, MEAN], 12)
                raise self.error(f"has the unknown name '{word}'. Choose from {known}.")
        try:
            weights = _evaluate(ast.parse(expression, mode="eval").body, terms)
        except (SyntaxError, KeyError, ZeroDivisionError, RecursionError):
            weights = None
        if not np.ndim(weights):
            raise self.error("is not a weighted sum of names. Write it like '(a + b) / 2 - c'.")
        return weights

    def _select(self, names: list[str]) -> Array:
        wanted = {name for name in names if name != MEAN or name in self._names}
        chosen = np.array(
            [
                wanted <= set(label) and self._only_by_name.intersection(label) <= wanted
                for label in self._labels
            ]
        )
        if not chosen.any():
            raise self.error(f"names {':'.join(names)}, which is no cell of the design.")
        roles = {label.index(name) for label in self._labels for name in wanted & set(label)}
        if len(roles) > len(wanted):
            raise self.error(f"is ambiguous, since '{names[0]}' names two things. Rename one.")
        return chosen / chosen.sum()


def _evaluate(node: ast.expr, terms: dict[str, Array]) -> Any:
    match node:
        case ast.Name(id=key):
            return terms[key]
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.UnaryOp(op=sign, operand=operand):
            return _OPERATORS[type(sign)](_evaluate(operand, terms))
        case ast.BinOp(left=left, op=op, right=right):
            first, second = _evaluate(left, terms), _evaluate(right, terms)
            linear = {
                ast.Mult: np.ndim(first) + np.ndim(second) < 2,
                ast.Div: not np.ndim(second) and second != 0,
            }.get(type(op), np.ndim(first) == np.ndim(second))
            if linear:
                return _OPERATORS[type(op)](first, second)
    raise SyntaxError
