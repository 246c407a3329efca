"""Writes a graph's arithmetic as LLVM vector instructions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from lqcd_gan.stencil.compiler.graph import Node
from lqcd_gan.stencil.compiler.schedule import Schedule, is_sum, made_before, unsigned

_LOAD_LIFETIME = 3  # sums after which a number is loaded again, which is cheaper than spilling it

_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_INTRINSICS = {
    "sqrt": "sqrt",
    "abs": "fabs",
    "rint": "rint",
    "round": "round",
    "max": "maximum",
    "min": "minimum",
}
_BITWISE = {
    "and": "and_",
    "or": "or_",
    "xor": "xor",
    "shift_left": "shl",
    "shift_right_logical": "lshr",
    "shift_right_arithmetic": "ashr",
}


def scalar_type(dtype: np.dtype) -> ir.Type:
    if dtype.kind == "f":
        return {4: ir.FloatType(), 8: ir.DoubleType()}[dtype.itemsize]
    return ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


def _deal(items: Sequence[Any], hands: int) -> list[Sequence[Any]]:
    return [items[len(items) * k // hands : len(items) * (k + 1) // hands] for k in range(hands)]


class Emitter:
    """Emits the nodes that `outputs` need; `load_fn` emits those that come from memory.

    `prefetches` are spread evenly among the sums. All at once they would stall the arithmetic.
    """

    def __init__(
        self,
        builder: ir.IRBuilder,
        lanes: int,
        outputs: Sequence[Node],
        load_fn: Callable[[Node], ir.Value],
        prefetches: Sequence[Callable[[], None]],
    ) -> None:
        self._builder, self._lanes, self._load_fn = builder, lanes, load_fn
        self._schedule = Schedule(outputs)
        self._prefetches = iter(_deal(prefetches, max(1, self._schedule.sums)))
        self._values: dict[Node, ir.Value] = {}
        self._sums, self._last_used = 0, dict[Node, int]()
        for node in self._schedule.order:
            self._value(node)
        self.results = [self._value(node) for node in outputs]
        self._prefetch()  # a kernel may have no sums

    def _prefetch(self) -> None:
        for emit_fn in next(self._prefetches, ()):
            emit_fn()

    def _value(self, node: Node) -> ir.Value:
        if node.op == "neg":
            inner = self._value(node.inputs[0])
            return self._builder.fneg(inner) if node.dtype.kind == "f" else self._builder.neg(inner)
        if node.op == "load":
            if self._sums - self._last_used.get(node, 0) > _LOAD_LIFETIME:
                self._values.pop(node, None)
            self._last_used[node] = self._sums
        if node not in self._values:
            self._values[node] = self._emit(node)
        return self._values[node]

    def _type(self, node: Node) -> ir.VectorType:
        return ir.VectorType(scalar_type(node.dtype), self._lanes)

    def _emit(self, node: Node) -> Any:
        match node.op:
            case "constant":
                return ir.Constant(self._type(node), [node.detail] * self._lanes)
            case "load":
                return self._load_fn(node)
            case "loop":
                return self._loop(node)
            case "final":
                return self._value(node.inputs[0])[node.detail]
        return self._sum(node) if is_sum(node) else self._instruction(node, *map(self._value, node.inputs))

    def _sum(self, node: Node) -> ir.Value:
        """A whole sum of products as one chain of fused multiply-adds."""
        builder, terms, total = self._builder, self._schedule.terms(node), None
        for term, _ in terms:  # finish the factors before the chain starts, so that it holds no register idly
            for factor in term.inputs if term.op == "mul" else [term]:
                if unsigned(factor)[0].op != "load":
                    self._value(factor)
        for term, negative in terms:
            if term.op == "mul":
                left, right = map(self._value, term.inputs)
                left = builder.fneg(left) if negative else left
                total = (
                    builder.fmul(left, right) if total is None else self._call("fmuladd", left, right, total)
                )
            else:
                value = builder.fneg(self._value(term)) if negative else self._value(term)
                total = value if total is None else builder.fadd(total, value)
        self._sums += 1
        self._prefetch()
        return total

    def _call(self, intrinsic: str, *values: ir.Value, result: ir.VectorType | None = None) -> ir.Value:
        vector = values[0].type
        overloads = [result, vector] if result else [vector]
        name = ".".join(
            ["llvm", intrinsic, *(f"v{self._lanes}{x.element.intrinsic_name}" for x in overloads)]
        )
        signature = ir.FunctionType(overloads[0], [vector] * len(values))
        return self._builder.call(self._builder.module.declare_intrinsic(name, (), signature), values)

    def _compare(self, op: str, kind: str, left: ir.Value, right: ir.Value) -> ir.Value:
        builder = self._builder
        floating = builder.fcmp_unordered if op == "ne" else builder.fcmp_ordered
        compare = {"f": floating, "i": builder.icmp_signed}.get(kind, builder.icmp_unsigned)
        return compare(_COMPARISONS[op], left, right)

    def _instruction(self, node: Node, *values: ir.Value) -> ir.Value:
        builder, op, kind = self._builder, node.op, node.inputs[0].dtype.kind
        if op in _COMPARISONS:
            return self._compare(op, kind, *values)
        if op in ("max", "min") and kind != "f":
            return builder.select(self._compare("lt" if op == "max" else "gt", kind, *values), *values[::-1])
        if op in _INTRINSICS:
            return self._call(_INTRINSICS[op], *values)
        if op == "convert" and kind == "f" and node.dtype.kind in "iu":  # saturating, as in XLA
            name = "fptosi.sat" if node.dtype.kind == "i" else "fptoui.sat"
            return self._call(name, *values, result=self._type(node))
        if op in ("convert", "bitcast"):
            name = "bitcast" if op == "bitcast" else _conversion(node.inputs[0].dtype, node.dtype)
            return getattr(builder, name)(*values, self._type(node))
        floating = kind == "f" and op in ("mul", "div")
        return getattr(builder, f"f{op}" if floating else _BITWISE.get(op, op))(*values)

    def _loop(self, node: Node) -> dict[Node, ir.Value]:
        """Runs while any lane is active; the others keep their state."""
        builder, state = self._builder, node.detail
        active, initial, following = (
            node.inputs[0],
            node.inputs[1 : 1 + len(state)],
            node.inputs[1 + len(state) :],
        )
        for outer in made_before(node):
            self._value(outer)
        starts, before = [self._value(start) for start in initial], builder.block
        outside = dict(self._values)
        head, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(head)
        builder.position_at_end(head)
        phis = {variable: builder.phi(self._type(variable)) for variable in state}
        self._values.update(phis)
        mask, bits = self._value(active), ir.IntType(self._lanes)
        builder.cbranch(builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0)), body, after)
        builder.position_at_end(body)
        updates = [self._value(update) for update in following]
        for phi, start, update in zip(phis.values(), starts, updates, strict=True):
            phi.add_incoming(start, before)
            phi.add_incoming(builder.select(mask, update, phi), builder.block)
        builder.branch(head)
        builder.position_at_end(after)
        self._values.clear()
        self._values.update(outside)
        return phis


def _conversion(source: np.dtype, target: np.dtype) -> str:
    wider, signed = target.itemsize > source.itemsize or source.kind == "b", source.kind == "i"
    if source.kind == target.kind == "f":
        return "fpext" if wider else "fptrunc"
    if target.kind == "f":
        return "sitofp" if signed else "uitofp"
    return ("sext" if signed else "zext") if wider else "trunc"
