"""Smeared Wilson loops, on and off the axes, for the static potential."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lqcd_gan import stencil
from lqcd_gan.errors import InputError
from lqcd_gan.gauge import checks
from lqcd_gan.gauge.curvature import CurvedLinks, with_curvature
from lqcd_gan.gauge.geometry import UNIT, T, at
from lqcd_gan.gauge.group import dagger, product
from lqcd_gan.gauge.programs import link_program, pack_links
from lqcd_gan.gauge.smoothing.smearing import stout_step

Separation = tuple[int, int, int]

STOUT_WEIGHT = 0.14  # smearing in three dimensions is stable below 1/6

_LONGEST_SEPARATION = 12
_MOVES = (1, 2, 3, -1, -2, -3)  # ±μ is a step along or against direction μ


def loop_separations(shape: Sequence[int]) -> tuple[Separation, ...]:
    """Multiples of (1,0,0), (1,1,0), (1,1,1) and (2,1,0), up to half the box or 12 spacings, by length."""
    reach = min(min(shape[1:]) / 2, _LONGEST_SEPARATION)
    steps = ((1, 0, 0), (1, 1, 0), (1, 1, 1), (2, 1, 0))
    multiples = [(n * x, n * y, n * z) for x, y, z in steps for n in range(1, _LONGEST_SEPARATION + 1)]
    return tuple(sorted((r for r in multiples if np.linalg.norm(r) <= reach), key=lambda r: np.dot(r, r)))


def _orientations(separation: Separation) -> list[list[int]]:
    """Moves that hug the straight line, turned every way that the cube allows, less the opposite ones."""
    order = sorted(
        ((k + 0.5) / length, axis) for axis, length in enumerate(separation) for k in range(length)
    )
    paths: dict[tuple[int, ...], list[int]] = {}
    for axes, signs in itertools.product(
        itertools.permutations((1, 2, 3)), itertools.product((1, -1), repeat=3)
    ):
        end = np.multiply(signs, separation) @ UNIT[list(axes)]
        if tuple(-end) not in paths:
            paths.setdefault(tuple(end), [signs[axis] * axes[axis] for _, axis in order])
    return list(paths.values())


def _same(matrix: jax.Array) -> jax.Array:
    return matrix


def _identities(*links: jax.Array) -> jax.Array:
    return jnp.stack([np.eye(len(link), dtype=link.dtype) for link in links])


def _prepend_forward(lines: jax.Array, *links: jax.Array) -> jax.Array:
    return jnp.stack([product(link, lines[level]) for level, link in enumerate(links)])


def _prepend_backward(lines: jax.Array, *links: jax.Array) -> jax.Array:
    return _prepend_forward(lines, *map(dagger, links))


def _pull_back(staples: jax.Array, near_post: jax.Array, far_post: jax.Array) -> jax.Array:
    """From the staples that start one step later in time, those that start now and are one step taller."""
    return jnp.stack([product(near_post, staples[level], dagger(far_post)) for level in range(len(staples))])


def _close(lines: jax.Array, staples: jax.Array) -> jax.Array:
    """`[level, level]`, Re tr/N of each line closed by each staple."""
    return (lines[:, None] * staples[None].conj()).real.sum((2, 3)) * (1 / lines.shape[-1])


def _read(field: stencil.Field, component: int = 0, offset: Any = (0, 0, 0, 0)) -> stencil.Neighbours:
    return stencil.Neighbours(field, (at(component, offset),))


def _loops_along(
    lattice: stencil.Lattice, smeared: list[stencil.Field], moves: jax.Array, length: jax.Array, max_time: int
) -> jax.Array:
    """`[T, level, level]` for one path. Smearing in space has left the links in time as they were."""

    def prepend(
        move: int, lines: stencil.Field, far_post: stencil.Field
    ) -> tuple[stencil.Field, stencil.Field]:
        step = np.sign(move) * UNIT[abs(move)]
        links = (_read(field, abs(move), np.minimum(step, 0)) for field in smeared)
        lines = lattice.map(
            _prepend_forward if move > 0 else _prepend_backward, _read(lines, 0, step), *links
        )
        return lines, lattice.map(_same, _read(far_post, 0, step))

    branches, post = [functools.partial(prepend, move) for move in _MOVES], _read(smeared[0], T)
    empty = lattice.map(_identities, *map(_read, smeared)), lattice.map(_same, post)
    _, (lines, far_post) = stencil.repeat_while(
        lattice,
        lambda now: now[0] < length,
        lambda now: (now[0] + 1, lax.switch(moves[now[0]], branches, *now[1])),
        (jnp.int32(0), empty),
        most=len(moves),
    )

    def heighten(staples: stencil.Field, _: None) -> tuple[stencil.Field, jax.Array]:
        staples = lattice.map(_pull_back, _read(staples, 0, UNIT[T]), post, _read(far_post))
        return staples, lattice.unpack(lattice.map(_close, _read(lines), _read(staples))).mean(
            (0, 1, 2, 3, 4)
        )

    return lax.scan(heighten, lines, length=max_time)[1]


@link_program
def _wilson_loops(
    lattice: stencil.Lattice,
    links: jax.Array,
    *,
    separations: tuple[Separation, ...],
    max_time: int,
    levels: tuple[int, ...],
) -> jax.Array:
    def smear(state: CurvedLinks) -> CurvedLinks:
        return stout_step(lattice, state, STOUT_WEIGHT, spatial=True)

    state, smeared = with_curvature(lattice, pack_links(lattice, links)), []
    for steps in np.diff(levels, prepend=0).tolist():
        state = stencil.repeat(lattice, smear, state, steps)
        smeared.append(state.links)

    families = list(map(_orientations, separations))
    paths = list(itertools.chain(*families))
    lengths = np.array(list(map(len, paths)))
    moves = np.array([np.resize([_MOVES.index(move) for move in path], lengths.max()) for path in paths])
    along_fn = jax.checkpoint(lambda path: _loops_along(lattice, smeared, path[0], path[1], max_time))
    loops = lax.map(along_fn, (moves, lengths))
    by_separation = jnp.split(loops, np.cumsum(list(map(len, families)))[:-1])
    return jnp.stack([family.mean(0) for family in by_separation]).transpose(2, 3, 0, 1)


def wilson_loops(
    links: jax.Array, separations: Sequence[Sequence[int]], max_time: int, smearing_levels: Sequence[int]
) -> jax.Array:
    """The matrix of Wilson loops between levels of spatial stout smearing.

    Args:
        links: `[mu, t, x, y, z, a, b]`, in SU(N).
        separations: spatial vectors between the two static sources, such as `loop_separations`.
        max_time: the loops' extents in time are T = 1 … `max_time`.
        smearing_levels: increasing numbers of steps of weight `STOUT_WEIGHT`; zero is no smearing.

    Returns:
        `W[level, level, separation, T − 1]`: Re tr/N, averaged over sites and orientations. The first
        level is that of the earlier spatial line.
    """
    vectors, levels = np.asarray(separations), np.asarray(smearing_levels)
    if vectors.dtype.kind not in "iu" or vectors.shape[1:] != (3,) or not vectors.any(1).all():
        raise InputError(
            f"separations must be nonzero vectors of three whole numbers, not {vectors.tolist()}."
        )
    if levels.dtype.kind not in "iu" or levels.ndim != 1 or (np.diff(levels, prepend=-1) < 1).any():
        raise InputError(
            f"smearing_levels must be increasing whole numbers from 0 up, not {levels.tolist()}."
        )
    return _wilson_loops(
        checks.as_links(links),
        separations=tuple(map(tuple, abs(vectors).tolist())),
        max_time=checks.static_count("max_time", max_time, least=1),
        levels=tuple(levels.tolist()),
    )
