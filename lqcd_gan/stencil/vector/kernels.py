"""The loops around a site function: finding neighbours, loading and storing."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from lqcd_gan.stencil.compiler.emit import Emitter, scalar_type
from lqcd_gan.stencil.compiler.graph import Node, real_dtype
from lqcd_gan.stencil.compiler.site import SiteFunction, Source
from lqcd_gan.stencil.vector.layout import LANE_BITS
from lqcd_gan.stencil.vector.native import (
    CACHE_LINE,
    INDEX,
    POINTER,
    MachineCode,
    element,
    finish_kernel,
    for_range,
    load,
    load_index,
    new_kernel,
    prefetch,
    store,
)

type Permutations = tuple[tuple[int, ...], ...]


def _permuter(
    module: ir.Module, vector: ir.VectorType, count: int, permutations: Permutations
) -> ir.Function:
    """`permute(source, target, p)`, which copies `count` vectors with their lanes in order `p`."""
    name = f"permute_{count}_{vector.element}"
    if name in module.globals:
        return module.globals[name]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [POINTER, POINTER, INDEX]), name)
    function.calling_convention = "preserve_mostcc"  # keeps the caller's addresses in their registers
    source, target, choice = function.args
    builder, done = ir.IRBuilder(function.append_basic_block()), function.append_basic_block()
    switch = builder.switch(choice, done)
    for number, lanes in enumerate(permutations[1:], 1):
        builder.position_at_end(function.append_basic_block())
        switch.add_case(INDEX(number), builder.block)
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        for k in map(INDEX, range(count)):
            value = load(builder, vector, source, k)
            store(builder, builder.shuffle_vector(value, value, order), target, k)
        builder.ret_void()
    ir.IRBuilder(done).ret_void()
    return function


class _Reader:
    """Emits the address arithmetic for one component of the result."""

    def __init__(
        self, builder: ir.IRBuilder, buffers: list[ir.Value], taps: ir.Value, permutations: Permutations
    ) -> None:
        self._builder, self._buffers, self._taps, self._permutations = builder, buffers, taps, permutations
        self._aliases: dict[Any, tuple[ir.Value, set[int]]] = {}

    def _vector(self, source: Source) -> ir.VectorType:
        return ir.VectorType(scalar_type(real_dtype(source.dtype)), len(self._permutations))

    def _find(self, number: int, source: Source, row: ir.Value) -> tuple[ir.Value, ir.Value]:
        """Where a source lies, and the permutation that its lanes need."""
        builder, vector = self._builder, self._vector(source)
        column, component = (load_index(builder, self._taps, INDEX(2 * number + k)) for k in range(2))
        entry = load_index(builder, row, column)
        position = builder.mul(builder.lshr(entry, INDEX(LANE_BITS)), INDEX(source.components))
        kind = ir.ArrayType(vector.element if source.reach == "shared" else vector, source.scalars)
        address = element(builder, kind, self._buffers[1 + source.buffer], builder.add(position, component))
        return address, builder.and_(entry, INDEX((1 << LANE_BITS) - 1))

    def locate(self, number: int, source: Source, row: ir.Value) -> ir.Value:
        """The address of a source's numbers, copied aside if its lanes are out of order."""
        builder, vector = self._builder, self._vector(source)
        address, choice = self._find(number, source, row)
        if source.reach != "neighbour":
            return address
        with builder.goto_entry_block():
            scratch = builder.alloca(vector, source.scalars)
            scratch.type = POINTER
        before = builder.block
        with builder.if_then(builder.icmp_unsigned("!=", choice, INDEX(0)), likely=False):
            permute = _permuter(builder.module, vector, source.scalars, self._permutations)
            builder.call(permute, [address, scratch, choice])
            copied = builder.block
        found = builder.phi(POINTER)
        found.add_incoming(address, before)
        found.add_incoming(scratch, copied)
        return found

    def lines(self, number: int, source: Source, row: ir.Value) -> list[Callable[[], None]]:
        """For each cache line of a source, a function that emits its prefetch."""
        address, _ = self._find(number, source, row)
        size = source.scalars * len(self._permutations) * real_dtype(source.dtype).itemsize
        return [functools.partial(prefetch, self._builder, address, k) for k in range(0, size, CACHE_LINE)]

    def load(self, source: Source, address: ir.Value, position: int) -> ir.Value:
        builder, vector, key = self._builder, self._vector(source), (self._builder.block, address)
        alias, loaded = self._aliases.setdefault(key, (address, set()))
        if position in loaded:  # LLVM would keep the first load alive instead, unless the address looks new
            alias, loaded = (
                builder.asm(ir.FunctionType(POINTER, [POINTER]), "", "=r,0", [alias], False),
                set(),
            )
        self._aliases[key], address = (alias, loaded | {position}), alias
        if source.reach != "shared":
            return load(builder, vector, address, INDEX(position))
        value = load(builder, ir.VectorType(vector.element, 1), address, INDEX(position))
        return builder.shuffle_vector(
            value, value, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None)
        )


@functools.cache
def site_kernel(
    site: SiteFunction, result_components: int, permutations: Permutations
) -> tuple[MachineCode, Source]:
    """Compiles a site function; gives the kernel and the shape and type of one site's result.

    The kernel's buffers are `(sizes, neighbours, taps, result, *operands)`. `sizes` holds the columns of
    `neighbours[row, column]` and the length of `taps[component, 1 + source]`. A tap, the result's first, is
    (column, component of the field).
    """
    outputs, result = site.trace(result_components)
    sources = (result, *site.sources)
    builder, (sizes, neighbours, taps, *buffers), first, last = new_kernel(5 + sources[-1].buffer)
    columns, components = load_index(builder, sizes, INDEX(0)), load_index(builder, sizes, INDEX(1))

    with for_range(builder, first, last) as row_number, for_range(builder, INDEX(0), components) as component:
        following = builder.add(row_number, INDEX(1))
        following = builder.select(builder.icmp_signed("<", following, last), following, row_number)
        row, next_row = (
            element(builder, ir.IntType(32), neighbours, builder.mul(number, columns))
            for number in (row_number, following)
        )
        entries = element(builder, ir.ArrayType(ir.IntType(32), 2 * len(sources)), taps, component)
        reader = _Reader(builder, buffers, entries, permutations)
        addresses = [reader.locate(number, source, row) for number, source in enumerate(sources)]
        # There are too many streams for the hardware to follow.
        prefetches = [
            line
            for number, source in enumerate(sources)
            if source.reach != "shared"
            for line in reader.lines(number, source, next_row)
        ]

        def load_node(node: Node) -> ir.Value:
            number, position = node.detail
            return reader.load(sources[number], addresses[number], position)

        for k, value in enumerate(
            Emitter(builder, len(permutations), outputs, load_node, prefetches).results
        ):
            store(builder, value, addresses[0], INDEX(k))
    return finish_kernel(builder), result
