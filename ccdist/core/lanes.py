"""Vectors of float32 that Numba treats as single values, on any processor.

A kernel written with these keeps its sums in registers and fixes the order of its additions; the
auto-vectoriser promises neither. A vector is one row of lanes, or a block of several rows.
Arithmetic mixes vectors with numbers. The operations work only in compiled code, which omits
their `builder`. Positions count through an array's flat memory, unchecked.
"""

import itertools
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from ccdist.core.keys import digest

WORD = 16  # bits in a word of a packed mask
_, _, _FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()
# A row is one register, and a block has as many rows as a filter can keep in registers.
LANES, BLOCK = (16, 4) if "+avx512f" in _FEATURES else (8, 2)

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_BYTES = ir.VectorType(ir.IntType(8), WORD)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_SOURCE = digest(Path(__file__).read_bytes())
# Without reference counts and unused wrappers, kernels compile sooner and slicing costs nothing.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, and cache it on disk."""
    # Numba notices edits to a function's own file only, so this file's hash joins the cache's name.
    function.__qualname__ += f"_{_SOURCE}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def kernel_part(function: Callable[..., Any]) -> Any:
    """Compile a function for the kernels of its own file to call."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


class _Vector(types.Type):
    def __init__(self, rows: int) -> None:
        super().__init__(f"Vector({rows})")
        self.llvm = ir.VectorType(ir.FloatType(), rows * LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_ROW, _BLOCK = _Vector(1), _Vector(BLOCK)


def _teach(name: Any, emit: Any, signature_for: Any, *patterns: tuple[Any, ...]) -> Any:
    """Have compiled calls of `name` run `emit`, which sees arrays as pointers to their data."""

    class Typing(AbstractTemplate):
        key = name

        def generic(self, given: Any, keywords: Any) -> Any:
            return signature_for(given)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        value = emit(builder, *values)
        return context.get_dummy_value() if value is None else value

    infer_global(name, types.Function(Typing))
    for pattern in patterns:
        lower_builtin(name, *pattern)(lower)
    return name


def _operation(result: Any, *parameters: Any) -> Callable[[Any], Any]:
    """Declare an operation's types. A class stands for any type of that class."""

    def signature_for(given: Any) -> Any:
        pairs = zip(parameters, given, strict=True)
        return result(*(got if isinstance(want, type) else want for want, got in pairs))

    return lambda emit: _teach(emit, emit, signature_for, parameters)


def _lanewise(emit: Any, name: Any = None) -> Any:
    """Declare an operation on vectors of one size. Any but the first may be a number."""

    def signature_for(given: Any) -> Any:
        if isinstance(given[0], _Vector):
            return given[0](*(x if x == given[0] else types.float32 for x in given))
        return None

    def broadcast(builder: Any, first: Any, *rest: Any) -> Any:
        others = (x if x.type == first.type else _repeat(builder, x, first.type) for x in rest)
        return emit(builder, first, *others)

    pattern = (_Vector, types.VarArg(types.Any))
    return _teach(name or emit, broadcast, signature_for, pattern)


def _call(builder: Any, name: str, result: Any, *arguments: Any, fastmath: Any = ()) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments, fastmath=fastmath)


def _pointer(builder: Any, array: Any, position: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array, [position]), vector.as_pointer())


def _flags(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), _FLAGS)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _repeat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * vector.count)


_lanewise(ir.IRBuilder.fadd, operator.add)
_lanewise(ir.IRBuilder.fsub, operator.sub)
_lanewise(ir.IRBuilder.fmul, operator.mul)
_lanewise(ir.IRBuilder.fdiv, operator.truediv)


@_operation(_ROW, types.Array, types.intp)
def load(builder: Any, array: Any, position: Any) -> Any:
    return builder.load(_pointer(builder, array, position, _FLOATS), align=4)


@_operation(_BLOCK, types.Array, types.intp, types.intp)
def load_block(builder: Any, array: Any, position: Any, stride: Any) -> Any:
    """Rows that start `stride` apart."""
    starts = (builder.add(position, builder.mul(stride, stride.type(row))) for row in range(BLOCK))
    parts = [load(builder, array, start) for start in starts]
    while len(parts) > 1:
        lanes = [*range(2 * parts[0].type.count)]
        parts = [_shuffle(builder, parts[i], parts[i + 1], lanes) for i in range(0, len(parts), 2)]
    return parts[0]


@_operation(types.void, types.Array, types.intp, _Vector)
def store(builder: Any, array: Any, position: Any, values: Any) -> None:
    builder.store(values, _pointer(builder, array, position, values.type), align=4)


@_operation(_ROW, types.float32)
def row_of(builder: Any, value: Any) -> Any:
    return _repeat(builder, value, _FLOATS)


@_operation(_BLOCK, types.float32)
def block_of(builder: Any, value: Any) -> Any:
    return _repeat(builder, value, _BLOCK.llvm)


@_lanewise
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _call(builder, f"fmuladd.v{a.type.count}f32", a.type, a, b, c)


@_lanewise
def sqrt(builder: Any, values: Any) -> Any:
    return _call(builder, f"sqrt.v{values.type.count}f32", values.type, values)


@_lanewise
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_lanewise
def nearest_integer(builder: Any, values: Any) -> Any:
    return _call(builder, f"rint.v{values.type.count}f32", values.type, values)


@_operation(_ROW, _ROW)
def exponent(builder: Any, values: Any) -> Any:
    """floor(log2(x)) for positive x, and -127 for zero."""
    biased = builder.lshr(builder.bitcast(values, _INTS), _INTS(23))
    return builder.sitofp(builder.sub(biased, _INTS(127)), _FLOATS)


@_operation(_ROW, _ROW)
def power_of_two(builder: Any, exponents: Any) -> Any:
    """2 ** n for whole n from -126 to 127."""
    biased = builder.add(builder.fptosi(exponents, _INTS), _INTS(127))
    return builder.bitcast(builder.shl(biased, _INTS(23)), _FLOATS)


@_operation(_ROW, _ROW, types.uint16)
def keep(builder: Any, values: Any, bits: Any) -> Any:
    """Zero in the lanes whose bit is not set."""
    return builder.select(_flags(builder, bits), values, _FLOATS(None))


@_lanewise
def totals(builder: Any, *rows: Any) -> Any:
    """A row whose first lanes are the sums of up to 8 rows."""
    for _ in range(LANES.bit_length() - 1):
        pairs = itertools.zip_longest(rows[::2], rows[1::2], fillvalue=_FLOATS(None))
        halves = [
            [_shuffle(builder, *pair, [*range(x, 2 * LANES, 2)]) for x in (0, 1)] for pair in pairs
        ]
        rows = tuple(builder.fadd(*neighbours) for neighbours in halves)
    return rows[0]


@_operation(types.float32, _ROW, types.intp)
def lane(builder: Any, values: Any, index: Any) -> Any:
    return builder.extract_element(values, index)


@_operation(types.float32, _ROW)
def largest(builder: Any, values: Any) -> Any:
    return _call(
        builder, f"vector.reduce.fmax.v{LANES}f32", ir.FloatType(), values, fastmath=("nnan",)
    )


@_operation(types.uint16, types.Array, types.intp, types.int32, types.uint16)
def matching(builder: Any, array: Any, position: Any, value: Any, bits: Any) -> Any:
    """Those of `bits` whose int32 entry equals `value`. The other entries are not read."""
    pointer, flags = _pointer(builder, array, position, _INTS), _flags(builder, bits)
    arguments = [pointer, ir.IntType(32)(4), flags, _INTS(None)]
    entries = _call(builder, f"masked.load.v{LANES}i32.p0", _INTS, *arguments)
    equal = builder.icmp_signed("==", entries, _repeat(builder, value, _INTS))
    return builder.and_(builder.zext(builder.bitcast(equal, ir.IntType(LANES)), bits.type), bits)


@_operation(types.uint16, types.Array, types.intp, types.uint8)
def equal_bytes(builder: Any, array: Any, position: Any, value: Any) -> Any:
    """A bit for each of 16 bytes, set where it equals `value`."""
    entries = builder.load(_pointer(builder, array, position, _BYTES), align=1)
    equal = builder.icmp_signed("==", entries, _repeat(builder, value, _BYTES))
    return builder.bitcast(equal, ir.IntType(WORD))


@_operation(types.void, types.Array, types.intp)
def prefetch(builder: Any, array: Any, position: Any) -> None:
    """Start loading a cache line. Any position is safe."""
    arguments = [_pointer(builder, array, position, ir.IntType(8)), *map(ir.IntType(32), (0, 3, 1))]
    _call(builder, "prefetch.p0", ir.VoidType(), *arguments)


@_operation(types.uint16, types.uint16)
def first_lane(builder: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return builder.cttz(bits, ir.IntType(1)(0))
