"""Compiles plain arithmetic into SIMD code that works on WIDTH problems at once.

A function decorated with `on_lanes` runs once, at compile time, on `Lanes` values that record each operation as an
LLVM vector instruction. Its Python loops therefore unroll; `repeat` is the only loop left at run time. LLVM's own
vectoriser gives up on loops that call `exp` or stop on a tolerance, which both kernels do.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 8
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_BITS_OF_ONE = 1023 << 52


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * WIDTH)


def _operator(instruction: str, *, reflected: bool = False) -> Callable[[Lanes, Lanes | float], Lanes]:
    def apply(self: Lanes, other: Lanes | float) -> Lanes:
        left, right = (self.like(other), self) if reflected else (self, self.like(other))
        if instruction in ("<", "<=", ">"):
            return Lanes(self.builder, self.builder.fcmp_ordered(instruction, left.value, right.value))
        flags = ("contract",) if instruction.startswith("f") else ()
        return Lanes(self.builder, getattr(self.builder, instruction)(left.value, right.value, flags=flags))

    return apply


class Lanes:
    """WIDTH floats, or WIDTH truth values."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    __add__ = __radd__ = _operator("fadd")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub"), _operator("fsub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)
    __lt__, __le__, __gt__ = _operator("<"), _operator("<="), _operator(">")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")

    def __neg__(self) -> Lanes:
        return Lanes(self.builder, self.builder.fneg(self.value))

    def __invert__(self) -> Lanes:
        return Lanes(self.builder, self.builder.not_(self.value))

    def __abs__(self) -> Lanes:
        return self.call("fabs")

    def like(self, other: Lanes | float) -> Lanes:
        return other if isinstance(other, Lanes) else Lanes(self.builder, ir.Constant(_FLOATS, [float(other)] * WIDTH))

    def call(self, name: str) -> Lanes:
        """One of LLVM's own functions, such as `log`."""
        signature = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{WIDTH}f64")
        return Lanes(self.builder, self.builder.call(function, [self.value]))

    def on_bits(self, change: Callable[[Any], Any]) -> Lanes:
        return Lanes(self.builder, self.builder.bitcast(change(self.builder.bitcast(self.value, _INTEGERS)), _FLOATS))


def where(condition: Lanes, yes: Lanes | float, no: Lanes | float) -> Lanes:
    builder = condition.builder
    return Lanes(builder, builder.select(condition.value, condition.like(yes).value, condition.like(no).value))


def least(a: Lanes, b: Lanes | float) -> Lanes:
    return where(a < b, a, b)


def most(a: Lanes, b: Lanes | float) -> Lanes:
    return where(a > b, a, b)


def polynomial(coefficients: Sequence[Any], at: Lanes) -> Any:
    """Estrin's scheme, whose chain of dependent operations is shorter than Horner's."""
    if len(coefficients) == 1:
        return coefficients[0]
    pairs = [low + high * at for low, high in zip(coefficients[::2], coefficients[1::2], strict=False)]
    return polynomial([*pairs, *coefficients[2 * len(pairs) :]], at * at)


def exponential(power: Lanes) -> Lanes:
    """Zero below -708, where floats run out. Above 300 it stops growing, so that a series made from it stays finite."""
    builder = power.builder
    bounded = least(most(power, -708.0), 300.0)
    # Adding 1.5 * 2^52 rounds to a whole number of doublings, and leaves that number in the low bits.
    rounded = bounded * math.log2(math.e) + (1.5 * 2**52 + 1023)
    doublings = rounded - (1.5 * 2**52 + 1023)
    rest = bounded - doublings * 0.6931471803691238 - doublings * 1.9082149292705877e-10  # ln 2, in two parts
    scale = rounded.on_bits(lambda bits: builder.shl(bits, _integers(52)))
    near_one: Lanes = polynomial([1 / math.factorial(k) for k in range(14)], rest)
    return where(bounded > -708.0, scale, 0.0) * near_one


def both_shares(log_odds: Lanes) -> tuple[Lanes, Lanes]:
    """The sigmoid and one minus it, each to full relative precision."""
    odds = exponential(-abs(log_odds))
    large = 1.0 / (1.0 + odds)
    small, positive = odds * large, log_odds > 0.0
    return where(positive, large, small), where(positive, small, large)


def rough_root(value: Lanes, degree: int) -> Lanes:
    """The root to 6%, by dividing the float's exponent: enough to choose a step."""
    builder, factor = value.builder, 2**32 // degree
    offset = _integers(_BITS_OF_ONE - (_BITS_OF_ONE >> 32) * factor)
    return value.on_bits(
        lambda bits: builder.add(builder.mul(builder.lshr(bits, _integers(32)), _integers(factor)), offset)
    )


def repeat(step: Callable[..., Sequence[Lanes]], going: Lanes, state: Sequence[Lanes], limit: int) -> list[Lanes]:
    """Run `going, *state = step(*state)` on each lane while it is going, at most `limit` times."""
    builder = going.builder
    slots = [cgutils.alloca_once_value(builder, lanes.value) for lanes in (going, *state)]
    with cgutils.for_range(builder, ir.IntType(64)(limit)) as loop:
        going, *before = (Lanes(builder, builder.load(slot)) for slot in slots)
        mask = builder.bitcast(going.value, ir.IntType(WIDTH))
        with builder.if_then(builder.icmp_unsigned("==", mask, mask.type(0))):
            loop.do_break()
        still_going, *after = step(*before)
        builder.store((going & still_going).value, slots[0])
        for slot, old, new in zip(slots[1:], before, after, strict=True):
            builder.store(where(going, new, old).value, slot)
    return [Lanes(builder, builder.load(slot)) for slot in slots[1:]]


class Rows:
    """A C-ordered float array of shape (rows, WIDTH), through which a kernel takes and returns its values."""

    def __init__(self, builder: Any, data: Any) -> None:
        self.builder, self.data = builder, builder.bitcast(data, _FLOATS.as_pointer())

    def __getitem__(self, row: int) -> Lanes:
        return Lanes(self.builder, self.builder.load(self._address(row), align=8))

    def __setitem__(self, row: int, lanes: Lanes) -> None:
        self.builder.store(lanes.value, self._address(row), align=8)

    def _address(self, row: int) -> Any:
        return self.builder.gep(self.data, [ir.IntType(64)(row)])


def on_lanes(kernel: Callable[[Rows], None]) -> Any:
    """Make `kernel` callable from compiled code, with its work array as the one argument."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kernel(Rows(builder, context.make_array(signature.args[0])(context, builder, arguments[0]).data))
        return context.get_dummy_value()

    return intrinsic(lambda typing_context, work: (numba.void(work), generate))
