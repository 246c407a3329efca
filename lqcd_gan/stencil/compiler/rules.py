"""The table of JAX primitives: evaluates a jaxpr on NumPy arrays of graph nodes.

NumPy does all the index work, so reshaping, slicing and stacking leave no trace in the code.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from lqcd_gan.stencil.compiler import elementary
from lqcd_gan.stencil.compiler.graph import BOOL, Complex, Graph, Node, assemble, real_dtype, scalars


class NoRuleError(NotImplementedError):
    """A site function uses something that the table lacks."""


def require_wide(dtype: Any, *also: np.dtype) -> None:
    """Only numbers of 32 and 64 bits have rules."""
    if dtype not in (*map(np.dtype, ("f4", "f8", "c8", "c16", "i4", "i8", "u4", "u8")), *also):
        raise NoRuleError(f"no rule for {dtype}")


def _each(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arrays, **_: np.frompyfunc(function, len(arrays), 1)(*arrays)


def _real_op(op: str, dtype: np.dtype | None = None, kinds: str = "fiub") -> Callable[..., Any]:
    def apply(first: Any, *others: Any) -> Node:
        if isinstance(first, Complex) or first.dtype.kind not in kinds:
            raise NoRuleError(f"no rule for {op} of this type")
        return first.apply(op, *others, dtype=dtype)

    return _each(apply)


def _convert(value: Any, dtype: np.dtype) -> Any:
    if dtype.kind == "c":
        parts = (value.re, value.im) if isinstance(value, Complex) else (value, value.graph.constant(0, BOOL))
        return Complex(*(_convert(part, real_dtype(dtype)) for part in parts))
    value = value.re if isinstance(value, Complex) else value
    if value.op == "constant" and not (value.dtype.kind == "f" and dtype.kind in "iu"):
        return value.graph.constant(value.detail, dtype)
    if dtype == BOOL != value.dtype:
        return value.apply("ne", value.graph.constant(0, value.dtype), dtype=BOOL)
    return value if value.dtype == dtype else value.apply("convert", dtype=dtype)


def _select(condition: Node, no: Any, yes: Any, *more: Any) -> Any:
    if more or condition.dtype != BOOL:
        raise NoRuleError("no rule for selecting by number")
    if isinstance(no, Complex):
        return Complex(_select(condition, no.re, yes.re), _select(condition, no.im, yes.im))
    if condition.op == "constant":
        return yes if condition.detail else no
    return condition.apply("select", yes, no, dtype=yes.dtype)


def _broadcast(x: np.ndarray, shape: Any, broadcast_dimensions: Any, **_: Any) -> np.ndarray:
    added = [axis for axis in range(len(shape)) if axis not in broadcast_dimensions]
    return np.broadcast_to(np.expand_dims(x, added), shape)


def _slice(x: np.ndarray, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def _power(x: np.ndarray, y: int) -> np.ndarray:
    if y < 1:
        raise NoRuleError(f"no rule for the power {y}")
    return functools.reduce(np.multiply, [x] * y)


def _shift(op: str, value: Node, count: Node) -> Node:
    """XLA shifts every bit out where the count is too large, and LLVM leaves that undefined."""
    graph, bits = value.graph, 8 * value.dtype.itemsize
    shifted = value.apply(op, count)
    if count.op == "constant" and count.detail in range(bits):
        return shifted
    zero, last, excess = (graph.constant(number, value.dtype) for number in (0, bits - 1, -bits))
    emptied = value.apply(op, last) if op == "shift_right_arithmetic" else zero
    return _select(count.apply("and", excess).apply("eq", zero, dtype=BOOL), emptied, shifted)


def _bitcast(x: np.ndarray, new_dtype: Any) -> np.ndarray:
    if not isinstance(x.flat[0], Complex) and x.flat[0].dtype.itemsize != np.dtype(new_dtype).itemsize:
        raise NoRuleError("no rule for a bitcast to another width")
    return _real_op("bitcast", np.dtype(new_dtype))(x)


def _round(x: np.ndarray, rounding_method: Any) -> np.ndarray:
    return _real_op("rint" if rounding_method == jax.lax.RoundingMethod.TO_NEAREST_EVEN else "round")(x)


def _expand(function: Callable[[jax.Array], jax.Array]) -> Callable[..., Any]:
    def rule(x: np.ndarray, **_: Any) -> np.ndarray:
        first = x.flat[0]
        if isinstance(first, Complex):
            raise NoRuleError(f"no rule for complex {function.__name__}")
        traced = jax.make_jaxpr(function)(jax.ShapeDtypeStruct(x.shape, first.dtype))
        return evaluate(first.graph, traced, [x])[0]

    return rule


_SHIFTS = ("shift_left", "shift_right_logical", "shift_right_arithmetic")

RULES: dict[str, Callable[..., Any]] = {
    **{op: _each(getattr(operator, op)) for op in ("add", "sub", "mul", "neg")},
    **{op: _real_op(op, kinds="f") for op in ("div", "sqrt", "abs")},
    **{op: _real_op(op) for op in ("max", "min", "and", "or", "xor")},
    **{op: _each(functools.partial(_shift, op)) for op in _SHIFTS},
    **{op: _real_op(op, BOOL) for op in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{op: _expand(getattr(elementary, op)) for op in ("log", "cos", "sin")},
    "round": _round,
    "square": lambda x: x * x,
    "integer_pow": _power,
    "reduce_sum": lambda x, axes, **_: x.sum(tuple(axes)),
    "select_n": _each(_select),
    "real": _each(lambda z: z.re),
    "imag": _each(lambda z: z.im),
    "conj": _each(lambda z: Complex(z.re, -z.im)),
    "complex": _each(Complex),
    "convert_element_type": lambda x, new_dtype, **_: _each(lambda z: _convert(z, np.dtype(new_dtype)))(x),
    "bitcast_convert_type": _bitcast,
    "reshard": lambda x, **_: x,  # JAX adds these under a device mesh
    "broadcast_in_dim": _broadcast,
    "slice": _slice,
    "squeeze": lambda x, dimensions: x.squeeze(dimensions),
    "reshape": lambda x, new_sizes, dimensions, **_: x.transpose(dimensions or range(x.ndim)).reshape(
        new_sizes
    ),
    "transpose": lambda x, permutation: x.transpose(permutation),
    "concatenate": lambda *arrays, dimension: np.concatenate(arrays, dimension),
    "stack": lambda *arrays, axis: np.stack(arrays, axis),
    "unstack": lambda x, axis: list(np.moveaxis(x, axis, 0)),
}


def _constant(graph: Graph, values: Any, dtype: Any) -> np.ndarray:
    array = np.asarray(values, dtype)
    parts = np.ascontiguousarray(array).view(real_dtype(dtype))
    return assemble([graph.constant(part, parts.dtype) for part in parts.flat], array.shape, dtype)


def _while(graph: Graph, operands: list[np.ndarray], params: dict[str, Any]) -> list[np.ndarray]:
    """Each lane loops for as long as its own condition holds."""
    split, start = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    initial = [scalars(array) for array in operands[start:]]

    def arrays(nodes: list[Node]) -> list[np.ndarray]:
        remaining = iter(nodes)
        return [
            assemble([next(remaining) for _ in parts], aval.shape, aval.dtype)
            for parts, aval in zip(initial, params["body_jaxpr"].out_avals, strict=True)
        ]

    def step(state: list[Node]) -> tuple[Node, list[Node]]:
        (active,) = evaluate(graph, params["cond_jaxpr"], operands[:split] + arrays(state))
        following = evaluate(graph, params["body_jaxpr"], operands[split:start] + arrays(state))
        return active.item(), [node for array in following for node in scalars(array)]

    return arrays(graph.loop([node for parts in initial for node in parts], step))


def evaluate(graph: Graph, traced: Any, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The outputs of a closed jaxpr, as arrays of nodes or of `Complex` pairs of them."""
    jaxpr = traced.jaxpr
    known = dict(zip(jaxpr.invars, inputs, strict=True))
    for variable, values in zip(jaxpr.constvars, traced.consts, strict=True):
        if isinstance(values, jax.core.Tracer):
            raise NoRuleError("it closes over a traced value, which could be an operand")
        known[variable] = _constant(graph, values, variable.aval.dtype)

    def read(atom: Any) -> np.ndarray:
        aval = atom.aval
        return _constant(graph, atom.val, aval.dtype) if isinstance(atom, Literal) else known[atom]

    for equation in jaxpr.eqns:
        name, params, operands = equation.primitive.name, equation.params, list(map(read, equation.invars))
        for variable in equation.outvars:
            require_wide(variable.aval.dtype, BOOL)
        if name in ("reduce_sum", "bitcast_convert_type") and not operands[0].size:
            raise NoRuleError(f"no rule for {name} of an empty array")
        if name in ("jit", "custom_jvp_call"):
            results = evaluate(graph, params["jaxpr" if name == "jit" else "call_jaxpr"], operands)
        elif name == "while":
            results = _while(graph, operands, params)
        elif name in RULES:
            result = RULES[name](*operands, **params)
            results = result if equation.primitive.multiple_results else [result]
        else:
            raise NoRuleError(f"no rule for {name}")
        known.update(zip(equation.outvars, (np.asarray(result, object) for result in results), strict=True))
    return list(map(read, jaxpr.outvars))
