"""Sixteen float32 values that Numba treats as one, on any processor.

A kernel written with these keeps its sums in vector registers and fixes the order of its
additions; the auto-vectoriser promises neither. The operations work only in compiled code, where
their first parameter is dropped. Positions count through an array's flat memory, unchecked.
"""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from ccdist.core.keys import digest

LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_SOURCE = digest(Path(__file__).read_bytes())
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, and cache it on disk."""
    # Numba notices edits to a function's own file only, so this file's hash joins the cache's name.
    function.__qualname__ += f"_{_SOURCE}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def kernel_part(function: Callable[..., Any]) -> Any:
    """Compile a function for the kernels of its own file to call."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_lanes = _LanesType("Lanes")


def _operation(result: Any, *parameters: Any, named: Any = None) -> Callable[[Any], Any]:
    """Teach Numba a function that emits LLVM code. Arrays reach it as pointers to their data."""

    def define(emit: Callable[..., Any]) -> Any:
        class Typing(AbstractTemplate):
            key = named or emit

            def generic(self, given: Any, keywords: Any) -> Any:
                if named and given != parameters:
                    return None
                pairs = zip(parameters, given, strict=True)
                return result(*(got if want is types.Array else want for want, got in pairs))

        @lower_builtin(named or emit, *parameters)
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.void else value

        infer_global(named or emit, types.Function(Typing))
        return emit

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _pointer(builder: Any, array: Any, position: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array, [position]), vector.as_pointer())


def _repeat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _fold(builder: Any, values: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for step in (8, 4, 2, 1):
        partners = _INTS([lane ^ step for lane in range(LANES)])
        values = combine(values, builder.shuffle_vector(values, values, partners))
    return builder.extract_element(values, ir.IntType(32)(0))


for _symbol, _method in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    _operation(_lanes, _lanes, _lanes, named=_symbol)(_method)


@_operation(_lanes, types.Array, types.intp)
def load(builder: Any, array: Any, position: Any) -> Any:
    return builder.load(_pointer(builder, array, position, _FLOATS), align=4)


@_operation(types.void, types.Array, types.intp, _lanes)
def store(builder: Any, array: Any, position: Any, values: Any) -> None:
    builder.store(values, _pointer(builder, array, position, _FLOATS), align=4)


@_operation(_lanes, types.float32)
def splat(builder: Any, value: Any) -> Any:
    """One value in every lane."""
    return _repeat(builder, value, _FLOATS)


@_operation(_lanes, _lanes, _lanes, _lanes)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _call(builder, "llvm.fmuladd.v16f32", _FLOATS, a, b, c)


@_operation(_lanes, _lanes)
def sqrt(builder: Any, values: Any) -> Any:
    return _call(builder, "llvm.sqrt.v16f32", _FLOATS, values)


@_operation(_lanes, _lanes, _lanes)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_lanes, _lanes, types.uint16)
def keep(builder: Any, values: Any, bits: Any) -> Any:
    """Zero in the lanes whose bit is not set."""
    return builder.select(builder.bitcast(bits, _FLAGS), values, _FLOATS(None))


@_operation(types.float32, _lanes)
def total(builder: Any, values: Any) -> Any:
    return _fold(builder, values, builder.fadd)


@_operation(types.float32, _lanes)
def largest(builder: Any, values: Any) -> Any:
    return _fold(builder, values, lambda a, b: maximum(builder, a, b))


@_operation(_lanes, _lanes)
def nearest_integer(builder: Any, values: Any) -> Any:
    return _call(builder, "llvm.rint.v16f32", _FLOATS, values)


@_operation(_lanes, _lanes)
def exponent(builder: Any, values: Any) -> Any:
    """floor(log2(x)) for positive x, and -127 for zero."""
    biased = builder.lshr(builder.bitcast(values, _INTS), _INTS(23))
    return builder.sitofp(builder.sub(biased, _INTS(127)), _FLOATS)


@_operation(_lanes, _lanes)
def power_of_two(builder: Any, exponents: Any) -> Any:
    """2 ** n for whole n from -126 to 127, and zero for -127."""
    biased = builder.add(builder.fptosi(exponents, _INTS), _INTS(127))
    return builder.bitcast(builder.shl(biased, _INTS(23)), _FLOATS)


@_operation(types.uint16, types.Array, types.intp, types.int32, types.uint16)
def matching(builder: Any, array: Any, position: Any, value: Any, bits: Any) -> Any:
    """Those of `bits` whose int32 entry equals `value`. The other entries are not read."""
    pointer, flags = _pointer(builder, array, position, _INTS), builder.bitcast(bits, _FLAGS)
    alignment = ir.IntType(32)(4)
    entries = _call(
        builder, "llvm.masked.load.v16i32.p0", _INTS, pointer, alignment, flags, _INTS(None)
    )
    equal = builder.icmp_signed("==", entries, _repeat(builder, value, _INTS))
    return builder.and_(builder.bitcast(equal, bits.type), bits)


@_operation(types.uint16, types.uint16)
def first_lane(builder: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return builder.cttz(bits, ir.IntType(1)(0))
