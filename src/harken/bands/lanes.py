"""Sixteen float32 values as one Numba value.

Numba vectorises a loop only when it can prove that arrays do not overlap, which it cannot for an in-place
transform. These intrinsics emit LLVM vectors instead, which become AVX-512, AVX2 or NEON as the processor allows.
Indices count floats from the start of a C-contiguous array and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from harken.core.arrays import Floats

LANES = 16
Lanes = Any
"""Exists only inside compiled code."""

_Function = TypeVar("_Function", bound=Callable[..., Any])
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_FUSABLE = ("contract", "nsz")


def kernel(function: _Function) -> _Function:
    """Compile for calls from Python: cached on disk, and releasing the GIL so that threads run side by side."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=set(_FUSABLE))(function))


def inner_call(function: _Function, **options: bool) -> _Function:
    """Compile for calls from kernels only, which then cache it as part of themselves."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(error_model="numpy", fastmath=set(_FUSABLE), **options)(function))


def inner(function: _Function) -> _Function:
    """The same, written out at each call. It cannot make or return arrays, and so is spared counting references."""
    return inner_call(function, forceinline=True, _nrt=False)


def whole_lanes(count: int) -> int:
    """The next multiple of LANES."""
    return -(-count // LANES) * LANES


def aligned_floats(count: int) -> Floats:
    """Uninitialised floats that start on a cache line, so that no vector straddles two."""
    spare = np.empty(count + LANES, np.float32)
    skip = -spare.ctypes.data % (4 * LANES) // 4
    return spare[skip : skip + count]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def _intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(function))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    first = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [index]), ir.VectorType(first.type.pointee, LANES).as_pointer())


def _broadcast(builder: Any, value: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES([0] * LANES))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduce(builder: Any, vector: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        halves = [ir.VectorType(ir.IntType(32), half)(list(range(start, start + half))) for start in (0, half)]
        vector = combine(builder, *(builder.shuffle_vector(vector, vector, lanes) for lanes in halves))
    return builder.extract_element(vector, ir.IntType(32)(0))


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + LANES]`."""

    def emit(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *arguments), align=4)

    return _LANES(array, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index : index + LANES] = value`."""

    def emit(context: Any, builder: Any, __: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, _LANES), emit


@_intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return _LANES(types.float32), lambda _, builder, __, arguments: _broadcast(builder, arguments[0], _VECTOR)


@_intrinsic
def load_exponents(_: Any, array: Any, index: Any, bias: Any, shift: Any) -> Any:
    """The floats whose bits are `(array[index : index + LANES] + bias) << shift`, for an array of bytes."""

    def emit(context: Any, builder: Any, __: Any, arguments: Any) -> Any:
        codes = builder.zext(builder.load(_pointer(context, builder, array, *arguments[:2]), align=1), _INDICES)
        added, moved = (_broadcast(builder, value, _INDICES) for value in arguments[2:])
        return builder.bitcast(builder.shl(builder.add(codes, added), moved), _VECTOR)

    return _LANES(array, types.intp, types.int32, types.int32), emit


def _lane_by_lane(name: str) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), arguments)

    return _LANES(_LANES), emit


@_intrinsic
def root(_: Any, value: Any) -> Any:
    """The square root of each lane."""
    return _lane_by_lane("sqrt")


@_intrinsic
def magnitude(_: Any, value: Any) -> Any:
    """The absolute value of each lane."""
    return _lane_by_lane("fabs")


@_intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """The larger value in each lane."""
    return _LANES(_LANES, _LANES), lambda _, builder, __, arguments: _larger(builder, *arguments)


@_intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    """The smaller value in each lane."""

    def emit(__: Any, builder: Any, ___: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return _LANES(_LANES, _LANES), emit


@_intrinsic
def largest(_: Any, value: Any) -> Any:
    """The largest lane."""
    return types.float32(_LANES), lambda _, builder, __, arguments: _reduce(builder, arguments[0], _larger)


@_intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""
    return types.float32(_LANES), lambda _, builder, __, arguments: _reduce(builder, arguments[0], ir.IRBuilder.fadd)


@_intrinsic
def transpose(_: Any, source: Any, rows: Any, offset: Any, target: Any, at: Any, stride: Any) -> Any:
    """`target[at + j * stride + i] = source[rows[i] + offset + j]` for all i and j below LANES."""

    def emit(context: Any, builder: Any, __: Any, arguments: Any) -> None:
        source_array, rows_array, shift, target_array, first, step = arguments
        starts = builder.load(_pointer(context, builder, rows, rows_array, shift.type(0)), align=8)
        places = [builder.add(builder.extract_element(starts, shift.type(i)), shift) for i in range(LANES)]
        vectors = [builder.load(_pointer(context, builder, source, source_array, place), align=4) for place in places]
        half = LANES // 2
        zips = [_INDICES([start + i // 2 + i % 2 * LANES for i in range(LANES)]) for start in (0, half)]
        # Interleaving rows i and i + half, log2(LANES) times over, is a transposition.
        for ___ in range(LANES.bit_length() - 1):
            vectors = [builder.shuffle_vector(vectors[i], vectors[i + half], z) for i in range(half) for z in zips]
        for j, vector in enumerate(vectors):
            place = builder.add(first, builder.mul(step, step.type(j)))
            builder.store(vector, _pointer(context, builder, target, target_array, place), align=4)

    return types.void(source, rows, types.intp, target, types.intp, types.intp), emit


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(__: Any, builder: Any, ___: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=_FUSABLE)

        return _LANES(_LANES, _LANES), emit

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
