"""Contrasts as people write them: weighted sums of conditions. Nothing in them is executed."""

import ast
import re
from collections.abc import Sequence

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.methods.arrays import Array

_SPOKEN = {r"\s-\s|^-": " minus ", r"\+": " plus "}


def split_name(contrast: str) -> tuple[str, str]:
    """Return a contrast's name and its expression.

    >>> split_name("load=2-back - 0-back"), split_name("face - house")
    (('load', '2-back - 0-back'), ('face minus house', 'face - house'))
    """
    if named := re.fullmatch(r"\s*(\w+)\s*=(.+)", contrast):
        return named[1], named[2].strip()
    name = contrast = contrast.strip()
    for sign, word in _SPOKEN.items():
        name = re.sub(sign, word, name)
    return name, contrast


def contrast_weights(expression: str, conditions: Sequence[str]) -> Array:
    """Return the weight of each condition. Their names may hold any character, in any case.

    >>> contrast_weights("2-back - (0-back + Rest) / 2", ["0-back", "2-back", "rest"])
    array([-0.5,  1. , -0.5])
    """
    position = {name.casefold(): index for index, name in enumerate(conditions)}
    names = "|".join(map(re.escape, sorted(position, key=len, reverse=True)))
    formula = re.sub(
        rf"(?<![\w.])(?:{names})(?![\w.])",
        lambda found: f" C{position[found[0]]} ",
        expression.casefold(),
    )
    units = {f"C{index}": unit for index, unit in enumerate(np.eye(len(conditions)))}
    try:
        weights = _evaluate(ast.parse(formula.replace("−", "-").strip(), mode="eval").body, units)
    except (SyntaxError, KeyError, ValueError, ZeroDivisionError):
        weights = 0.0
    if isinstance(weights, float) or not weights.any() or not np.isfinite(weights).all():
        raise InputError(
            f"The contrast '{expression}' is not a weighted sum of the conditions "
            f"({name_some(conditions, 12)}). Check the names, and write it like 'a - (b + c) / 2'."
        )
    return weights


def _evaluate(node: ast.expr, units: dict[str, Array]) -> Array | float:
    match node:
        case ast.Name(name):
            return units[name]
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return _evaluate(operand, units) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(first, operator, second):
            left, right = _evaluate(first, units), _evaluate(second, units)
            match operator, isinstance(left, float), isinstance(right, float):
                case (ast.Add(), True, True) | (ast.Add(), False, False):
                    return left + right
                case (ast.Sub(), True, True) | (ast.Sub(), False, False):
                    return left - right
                case (ast.Mult(), True, _) | (ast.Mult(), _, True):
                    return left * right
                case ast.Div(), _, True:
                    return left * (1 / right)
    raise ValueError("not linear")
