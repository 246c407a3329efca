"""The kernel that moves a field between users' layout and that of vectors."""

import functools
from collections.abc import Iterable

import numpy as np
from llvmlite import ir

from lqcd_gan.stencil.compiler.emit import Emitter, scalar_type
from lqcd_gan.stencil.compiler.site import SiteFunction
from lqcd_gan.stencil.vector.native import (
    CACHE_LINE,
    INDEX,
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

_TILE_BYTES = 16  # processors shuffle fastest within this much of a vector


def _shuffle(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, lanes: Iterable[int]) -> ir.Value:
    order = list(lanes)
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _joined(builder: ir.IRBuilder, parts: list[ir.Value]) -> ir.Value:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [_shuffle(builder, *pair, both) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _transposed(builder: ir.IRBuilder, rows: list[ir.Value]) -> list[ir.Value]:
    """Transposes each of the square tiles that lie side by side in these vectors."""
    side, lanes = len(rows), rows[0].type.count
    half = side // 2
    low = [lane - lane % side + lane % side // 2 + lane % 2 * lanes for lane in range(lanes)]
    for _ in range(side.bit_length() - 1):
        rows = [
            _shuffle(builder, rows[k], rows[k + half], (lane + start for lane in low))
            for k in range(half)
            for start in (0, half)
        ]
    return rows


@functools.cache
def layout_kernel(
    dtype: np.dtype, count: int, lanes: int, packing: bool, site: SiteFunction | None
) -> MachineCode:
    """Moves scalars between `[component, site, count]` and `[vector, component, count, lane]`.

    The kernel's buffers are `((volume, components), sites, result, input)`. When packing, `site` changes
    each value while it is in the cache.
    """
    builder, (sizes, sites, result, given), first, last = new_kernel(4)
    volume, components = load_index(builder, sizes, INDEX(0)), load_index(builder, sizes, INDEX(1))
    scalar = ir.IntType(8 * dtype.itemsize)
    side = min(_TILE_BYTES // dtype.itemsize, lanes, 1 << count.bit_length() - 1)
    vector, piece = ir.VectorType(scalar, lanes), ir.VectorType(scalar, side)
    plain, packed = (given, result) if packing else (result, given)
    with for_range(builder, first, last) as row, for_range(builder, INDEX(0), components) as component:
        position = builder.add(builder.mul(row, components), component)
        vectors, values = element(builder, ir.ArrayType(scalar, count * lanes), packed, position), []
        for lane in range(lanes):
            number = load_index(builder, sites, builder.add(builder.mul(row, INDEX(lanes)), INDEX(lane)))
            place = builder.add(builder.mul(component, volume), number)
            values.append(element(builder, ir.ArrayType(scalar, count), plain, place))
            for offset in range(0, count * dtype.itemsize, CACHE_LINE):
                prefetch(builder, values[-1], 2 * count * dtype.itemsize + offset)
        for start in (*range(0, count - side, side), count - side):  # the last tiles may overlap others
            pieces = [element(builder, scalar, value, INDEX(start)) for value in values]
            if packing:
                loaded = [load(builder, piece, address, INDEX(0)) for address in pieces]
                rows = _transposed(builder, [_joined(builder, loaded[k::side]) for k in range(side)])
                for k, numbers in enumerate(rows, start):
                    store(builder, numbers, vectors, INDEX(k))
            else:
                rows = [load(builder, vector, vectors, INDEX(start + k)) for k in range(side)]
                rows = _transposed(builder, rows)
                for lane, address in enumerate(pieces):
                    numbers, tile = rows[lane % side], range(lane - lane % side, lanes)[:side]
                    store(builder, _shuffle(builder, numbers, numbers, tile), address, INDEX(0))
        if site:
            outputs, kind = site.trace(1)[0], ir.VectorType(scalar_type(dtype), lanes)
            emitter = Emitter(
                builder, lanes, outputs, lambda node: load(builder, kind, vectors, INDEX(node.detail[1])), ()
            )
            for k, numbers in enumerate(emitter.results):
                store(builder, numbers, vectors, INDEX(k))
    return finish_kernel(builder)
