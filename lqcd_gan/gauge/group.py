"""SU(N) and its algebra, for the matrices of one site.

An element of the algebra (antihermitian and traceless) is kept as N² − 1 real coordinates: the real
and the imaginary parts above the diagonal, then the imaginary parts of all but the last diagonal entry.
"""

import functools
import itertools
import math
import operator
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

_MOST_COLORS_FOR_COFACTORS = 4


def add_up(terms: Iterable[jax.Array]) -> jax.Array:
    """The sum of at least one array."""
    return functools.reduce(operator.add, terms)


def dagger(matrix: jax.Array) -> jax.Array:
    return matrix.conj().T


@jax.jit
def multiply(left: jax.Array, right: jax.Array) -> jax.Array:
    """The matrix product. `@` would round to TF32 or bfloat16 on an accelerator."""
    return (left[:, :, None] * right[None]).sum(1)


def norm_squared(values: jax.Array) -> jax.Array:
    return (values.real**2 + values.imag**2).sum()


def trace(matrix: jax.Array) -> jax.Array:
    return add_up(matrix[k, k] for k in range(len(matrix)))


@jax.jit
def complete(rows: jax.Array) -> jax.Array:
    """The SU(N) matrix with the given first N − 1 rows: the last row is the conjugate cofactors."""

    @functools.cache
    def minor(columns: tuple[int, ...]) -> jax.Array:
        if len(columns) == 1:
            return rows[-1, columns[0]]
        return add_up(
            (-1) ** k * rows[-len(columns), column] * minor(columns[:k] + columns[k + 1 :])
            for k, column in enumerate(columns)
        )

    columns = tuple(range(rows.shape[1]))
    cofactors = [(-1) ** (len(rows) + k) * minor(columns[:k] + columns[k + 1 :]) for k in columns]
    return jnp.concatenate([rows, jnp.stack(cofactors).conj()[None]])


def product(first: jax.Array, *others: jax.Array) -> jax.Array:
    """The product of SU(N) matrices. Its last row follows from the others, which saves work for small N."""
    if len(first) > _MOST_COLORS_FOR_COFACTORS:
        return functools.reduce(multiply, others, first)
    return complete(functools.reduce(multiply, others, first[:-1]))


@jax.jit
def orthonormalize(matrix: jax.Array) -> jax.Array:
    """The SU(N) matrix that Gram–Schmidt makes of the first N − 1 rows."""
    rows: list[jax.Array] = []
    for k in range(len(matrix) - 1):
        row = matrix[k]
        for earlier in rows:
            row = row - (earlier.conj() * row).sum() * earlier
        rows.append(row * (1 / jnp.sqrt(norm_squared(row))).astype(row.dtype))
    return complete(jnp.stack(rows))


@jax.jit
def defect_squared(matrix: jax.Array) -> jax.Array:
    """Zero just in SU(N), where the first rows are orthonormal and complete to the last."""
    rows = matrix[:-1]
    overlaps = multiply(rows, dagger(rows)) - np.eye(len(rows), dtype=rows.dtype)
    terms = [overlaps[k, k].real ** 2 for k in range(len(rows))]
    terms += [norm_squared(overlaps[pair]) for pair in itertools.combinations(range(len(rows)), 2)]
    return add_up(terms) + norm_squared(complete(rows)[-1] - matrix[-1])


def _coordinates(element: jax.Array) -> jax.Array:
    """Those of an element of the algebra. Its last row is not read, and may be missing."""
    colors = element.shape[1]
    above = [element[pair] for pair in itertools.combinations(range(colors), 2)]
    diagonal = [element[k, k] for k in range(colors - 1)]
    return jnp.stack([entry.real for entry in above] + [entry.imag for entry in above + diagonal])


@jax.jit
def as_matrix(coordinates: jax.Array) -> jax.Array:
    """The element of the algebra that has these coordinates."""
    colors = math.isqrt(len(coordinates) + 1)
    pairs = list(itertools.combinations(range(colors), 2))
    entries = {}
    for k, (row, column) in enumerate(pairs):
        entries[row, column] = lax.complex(coordinates[k], coordinates[len(pairs) + k])
        entries[column, row] = -entries[row, column].conj()
    diagonal = [coordinates[2 * len(pairs) + k] for k in range(colors - 1)]
    for k, value in enumerate([*diagonal, -add_up(diagonal)]):
        entries[k, k] = lax.complex(jnp.zeros_like(value), value)
    return jnp.stack([entries[index] for index in np.ndindex(colors, colors)]).reshape(colors, colors)


@jax.jit
def project(matrix: jax.Array) -> jax.Array:
    """The coordinates of P(M): (M − M†)/2 less its trace part."""
    antihermitian, identity = (matrix - dagger(matrix)) * 0.5, np.eye(len(matrix), dtype=matrix.dtype)
    mean = (trace(matrix).imag * (1 / len(matrix))).astype(matrix.dtype)
    return _coordinates(antihermitian - mean * (1j * identity))


@jax.jit
def transport(link: jax.Array, coordinates: jax.Array) -> jax.Array:
    """The coordinates of U† X U: X carried from the start of a link to its end."""
    return _coordinates(multiply(multiply(dagger(link)[:-1], as_matrix(coordinates)), link))


def inner(left: jax.Array, right: jax.Array) -> jax.Array:
    """−tr XY of two elements of the algebra, from their coordinates."""
    above = len(left) + 1 - math.isqrt(len(left) + 1)
    products = left * right
    return 2 * products[:above].sum() + products[above:].sum() + left[above:].sum() * right[above:].sum()


def expm1(coordinates: jax.Array, max_norm: float) -> jax.Array:
    """exp X − 1, exact to rounding for an X of the algebra with no eigenvalue beyond `max_norm` in size.

    By Cayley–Hamilton the series is a polynomial of degree N − 1 in the hermitian H = −iX, so it is summed
    on N coefficients instead of on matrices (Lüscher, "SU(3) matrix functions", openQCD's notes).
    """
    hermitian = -1j * as_matrix(coordinates)
    colors = len(hermitian)
    above = np.triu(np.ones((colors, colors), bool), 1)
    powers = [jnp.asarray(np.eye(colors, dtype=hermitian.dtype)), hermitian]
    for _ in range(colors - 1):
        power = multiply(powers[-1], hermitian)  # hermitian too: compute its upper half only
        lower = jnp.where(above.T, dagger(power), power.real.astype(power.dtype))
        powers.append(jnp.where(above, power, lower))

    # Newton's identities give Hᴺ = Σ reduction[k] Hᴺ⁻¹⁻ᵏ.
    traces = [jnp.zeros((), coordinates.dtype)] + [trace(power).real for power in powers[2:]]
    reduction: list[jax.Array] = []
    for k in range(colors):
        known = [-coefficient * traces[k - 1 - j] for j, coefficient in enumerate(reduction)]
        reduction.append(add_up([traces[k], *known]) * (1 / (k + 1)))

    order = 1
    while max_norm ** (order + 1) / math.factorial(order + 1) > jnp.finfo(coordinates.dtype).eps:
        order += 1
    factors = [jnp.asarray(entry, hermitian.dtype) for entry in reduction[::-1]]
    weights = [jnp.zeros((), hermitian.dtype)] * colors
    for n in range(order, -1, -1):  # Horner's rule, modulo the characteristic polynomial
        raised = [
            jnp.asarray(np.array(1j**n / math.factorial(n) if n else 0, hermitian.dtype)),
            *weights[:-1],
        ]
        weights = [term + weights[-1] * factor for term, factor in zip(raised, factors, strict=True)]
    return add_up(weight * power for weight, power in zip(weights, powers, strict=False))
