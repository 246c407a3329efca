"""A site function with its operands: what each array is read from, and the graph that is computed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from lqcd_gan.stencil.compiler.graph import Graph, Node, assemble, real_dtype, scalar_count, scalars
from lqcd_gan.stencil.compiler.rules import evaluate, require_wide
from lqcd_gan.stencil.operands import (
    Neighbours,
    PerComponent,
    Tap,
    alike,
    flatten_taps,
    reach_neighbours,
    result_components,
)


class Source(NamedTuple):
    """Where one array that a site function receives comes from.

    Attributes:
        buffer: the number of its operand.
        reach: "shared" by all sites, or in a field at the same "site" or at a "neighbour".
        components: of its field; zero if it is shared.
        weak_type: whether it began as a Python number, and so adopts the precision of what it meets.
    """

    buffer: int
    reach: str
    components: int
    shape: tuple[int, ...]
    dtype: np.dtype
    weak_type: bool = False

    @property
    def scalars(self) -> int:
        return scalar_count(self.shape, self.dtype)


class SiteFunction(NamedTuple):
    """All that decides the arithmetic of a kernel."""

    function: Callable[..., jax.Array]
    nesting: Any
    sources: tuple[Source, ...]

    def trace(self, components: int) -> tuple[list[Node], Source]:
        """The scalars of the result, and where they go. Loads name (1 + source, position)."""
        shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type) for x in self.sources]
        traced, graph, inputs = jax.make_jaxpr(self.function)(*self.nesting.unflatten(shapes)), Graph(), []
        for array in (*self.sources, *traced.out_avals):
            require_wide(array.dtype)
        for number, source in enumerate(self.sources, 1):
            scalar = real_dtype(source.dtype)
            loads = [graph.node("load", scalar, (), (number, k)) for k in range(source.scalars)]
            inputs.append(assemble(loads, source.shape, source.dtype))
        result = traced.out_avals[0]
        return scalars(*evaluate(graph, traced, inputs)), Source(
            -1, "site", components, result.shape, result.dtype
        )


def of_one_value(site_fn: Callable[..., jax.Array], shape: tuple[int, ...], dtype: np.dtype) -> SiteFunction:
    """A site function that reads nothing but the value that it replaces."""
    return SiteFunction(site_fn, jax.tree.structure((0,)), (Source(0, "site", 1, shape, dtype),))


def bind(
    site_fn: Callable[..., jax.Array], operands: tuple[Any, ...], component_axis: int
) -> tuple[SiteFunction, tuple[tuple[Tap, ...], ...], list[jax.Array]]:
    """The site function, `taps[1 + source][component]` with the result's own first, and the buffers.

    A field's axes are those of a value, after `component_axis` and before the last.
    """
    components = range(result_components(operands))
    buffers, sources, nestings, taps = [], [], [], [tuple(map(Tap, components))]
    for number, operand in enumerate(operands):
        if isinstance(operand, Neighbours):
            field = operand.field
            buffers.append(field)
            nestings.append(flatten_taps(operand.taps[0])[1])
            count, *value, _ = field.shape[component_axis:]
            for same in alike(operand):
                reach = "neighbour" if reach_neighbours(same) else "site"
                sources.append(Source(number, reach, count, tuple(value), field.dtype))
                taps.append(same)
        else:
            varies = isinstance(operand, PerComponent)
            values = operand.values if varies else operand
            buffers.append(values)
            nestings.append(jax.tree.structure(0))
            sources.append(Source(number, "shared", 0, values.shape[varies:], values.dtype, values.weak_type))
            taps.append(tuple(Tap(k * varies) for k in components))
    return SiteFunction(site_fn, jax.tree_util.treedef_tuple(nestings), tuple(sources)), tuple(taps), buffers
