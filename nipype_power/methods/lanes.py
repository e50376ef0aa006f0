"""Several numbers as one value inside a kernel, and the block product that kernels build on.

BLAS does not reach its speed on a searchlight's small matrices, and writes out every product where
PLS needs only the largest. Numba does not keep a block of sums in registers by itself. With `Lanes`
it does, on any processor. Nothing here checks bounds: rows are contiguous, and padded.
"""

import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable

from nipype_power.methods.arrays import Array
from nipype_power.methods.compiled import kernel

WIDTH = 8
"""How many doubles make one value."""
_FEATURES = os.environ.get("NUMBA_CPU_FEATURES") or codegen.get_host_cpu_features()
_SINGLES = 32 if "+avx512f" in _FEATURES else 16  # two of the processor's registers
CACHE_LINE = 64
"""In bytes."""
HEIGHT = 4
"""A block product gives `HEIGHT` rows of `WIDTH` columns."""

Lanes = Any
# Callers omit an intrinsic's first parameter, which a type checker cannot follow.
intrinsic: Any = extending.intrinsic


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        number = ir.FloatType() if dtype == types.float32 else ir.DoubleType()
        self.vector = ir.VectorType(number, _width(dtype))


def _width(dtype: Any) -> int:
    return _SINGLES if str(dtype) == "float32" else WIDTH


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, kind, array, list(arguments[1:3]))


def _repeat(builder: Any, value: Any, vector: Any) -> Any:
    if value.type == vector:
        return value
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return ``matrix[row, column:column + WIDTH]``."""
    lanes = _LanesType(matrix.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, lanes.vector.as_pointer()), align=4)

    return lanes(matrix, types.intp, types.intp), build


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """Set ``matrix[row, column:column + WIDTH]`` to lanes, or to one number."""
    vector = _LanesType(matrix.dtype).vector

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, vector.as_pointer())
        builder.store(_repeat(builder, arguments[3], vector), address, align=4)

    return types.none(matrix, types.intp, types.intp, value), build


@intrinsic
def at(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return ``matrix[row, column]`` without the test for a negative index."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments))

    return matrix.dtype(matrix, types.intp, types.intp), build


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    """Return a number in every lane."""
    lanes = _LanesType(value)
    return lanes(value), lambda _, builder, __, values: _repeat(builder, values[0], lanes.vector)


@intrinsic
def if_above(typing: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """Return ``then if value > limit else otherwise`` in each lane; each is lanes or a number."""
    lanes = value if isinstance(value, _LanesType) else limit

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second, *choices = (
            _repeat(builder, argument, lanes.vector) for argument in arguments
        )
        return builder.select(builder.fcmp_ordered(">", first, second), *choices)

    return lanes(value, limit, then, otherwise), build


@intrinsic
def root(typing: Any, value: Any) -> Any:
    """Return the square root of each lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = value.vector
        name = f"llvm.sqrt.v{vector.count}{vector.element.intrinsic_name}"
        kind = ir.FunctionType(vector, [vector])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return value(value), build


@intrinsic
def width_of(typing: Any, matrix: Any) -> Any:
    """Return how many of a matrix's numbers make one value."""
    return types.intp(matrix), lambda context, *_: context.get_constant(
        types.intp, _width(matrix.dtype)
    )


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    """Give lanes an arithmetic operator, with lanes or a number of their precision on its right."""

    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _LanesType) else None

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        return getattr(builder, instruction)(
            left, _repeat(builder, right, left.type), flags=("contract",)
        )

    for each in operators:
        type_callable(each)(lambda context: result_type)
        lower_builtin(each, _LanesType, _LanesType)(build)
        lower_builtin(each, _LanesType, types.Float)(build)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


@kernel
def block_product(
    left: Array, left_row: int, i: int, right: Array, right_row: int, j: int, depth: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the rows of ``left[:, i:i + HEIGHT].T @ right[:, j:j + WIDTH]``.

    The product runs over ``depth`` rows of each matrix, from ``left_row`` and ``right_row`` on.
    """
    first = second = third = fourth = repeat(0.0)
    for k in range(depth):
        row = load(right, right_row + k, j)
        first += row * at(left, left_row + k, i)
        second += row * at(left, left_row + k, i + 1)
        third += row * at(left, left_row + k, i + 2)
        fourth += row * at(left, left_row + k, i + 3)
    return first, second, third, fourth


def whole_lanes(length: int) -> int:
    """Round a length up to a multiple of `WIDTH`."""
    return -(-length // WIDTH) * WIDTH


def workspace(n_rows: int, n_columns: int) -> Array:
    """Return zeros of at least this many columns, laid out to suit the processor's cache.

    Each row starts a cache line, and spans an odd number of them, so that the rows of a column
    do not compete for the same few places in the cache.
    """
    width = whole_lanes(n_columns) | WIDTH
    memory = np.zeros(n_rows * width + WIDTH)
    start = -memory.ctypes.data % CACHE_LINE // 8
    return memory[start : start + n_rows * width].reshape(n_rows, width)


def padded(matrix: Array) -> Array:
    """Return a copy of a matrix in a `workspace`."""
    copy = workspace(*matrix.shape)
    copy[:, : matrix.shape[1]] = matrix
    return copy
