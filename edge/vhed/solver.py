"""The CGO traces of a DN matrix, by a reduced system of low rank. docs/method.md derives it.

With omega(z, k) = sum of a_n z^-n, the boundary integral equation becomes (T - S G) a = S c, where
only S depends on the patient. For k = tau e^{i phi} the phases move into S and leave T, G and c real.
G T^-1 = U V^T has low rank and c = U g, so

    (I - V^T S U) z = g,    a = T^-1 S U z.

omega+ takes g as it is. omega- takes -i g, and its a is multiplied by i.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray

from stroke_eit.arrays import Reals
from stroke_eit.edge.elimination import invert, solve
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.lanes import WIDTH, load, spread, store

MODES = 16
SIZE = 2 * MODES
RANK_TOLERANCE = 1e-10

Complexes = NDArray[np.complex128]


class Solver:
    """Solves for every k = tau e^{i direction}, keeping the first `modes` coefficients."""

    def __init__(self, tau: ArrayLike, directions: ArrayLike = (0.0,), modes: int = MODES) -> None:
        tau = np.asarray(tau, float)
        bearings = np.exp(1j * np.asarray(directions, float))[:, None]
        self.k, self.modes = bearings * tau, modes
        phases = (1j * bearings) ** np.arange(1, MODES + 1)

        # Lanes that share a group share a rank, so group tau by size. Spare lanes repeat the last.
        order = np.argsort(np.abs(tau))
        order = order[tau[order] != 0]
        slots = np.pad(order, (0, -len(order) % WIDTH), mode="edge").reshape(-1, WIDTH)
        u, v, g, t_inverse, singular_values = _factors(tau[slots])
        ranks = (singular_values > RANK_TOLERANCE).sum(axis=-1).max(axis=1)
        lanes_last = (np.ascontiguousarray(np.moveaxis(each, 1, -1)) for each in (u, v, g, t_inverse))
        self._tables: tuple[Any, ...] = (phases, slots, ranks, *lanes_last)

    def traces(self, dn: Reals) -> Complexes:
        """a_n of omega+ and omega-: (..., 32, 32) to (..., 2, directions, tau, modes).

        They are NaN for a matrix that no conductivity could give.
        """
        stack = np.ascontiguousarray(dn, np.float64).reshape(-1, SIZE, SIZE)
        out = np.zeros((len(stack), 2, *self.k.shape, self.modes), np.complex128)
        _traces(stack, out, *self._tables)
        return out.reshape(dn.shape[:-2] + out.shape[1:])

    def coefficients(self, dn: Reals) -> Complexes:
        """a_n of omega+ - omega-: (..., 32, 32) to (..., directions, tau, modes)."""
        both = self.traces(dn)
        return both[..., 0, :, :, :] - both[..., 1, :, :, :]


def _factors(tau: Reals) -> tuple[np.ndarray, ...]:
    """U^T, V^T, g, T^-1 and the singular values, for each tau."""
    steps = tau[..., None] / np.arange(1, SIZE + 1)
    series = np.cumprod(np.insert(steps, 0, 1.0, axis=-1), axis=-1)  # tau^j / j!
    n = np.arange(1, MODES + 1)
    m = n[:, None]
    t_inverse = np.linalg.inv(np.triu(series[..., abs(n - m)]))
    coupling, c = series[..., m + n] @ t_inverse, series[..., m]
    u, singular_values, _ = np.linalg.svd(np.concatenate([coupling, c], axis=-1))
    u = u.swapaxes(-1, -2)
    return u, u @ coupling, (u @ c)[..., 0], t_inverse, singular_values


@kernel
def _traces(
    stack: Reals,
    out: Complexes,
    phases: Complexes,
    slots: NDArray[np.intp],
    ranks: NDArray[np.intp],
    u: Reals,
    v: Reals,
    g: Reals,
    t_inverse: Reals,
) -> None:
    scattering, turned = np.empty((SIZE, SIZE)), np.empty((SIZE, SIZE))
    su, system = np.empty((SIZE, SIZE, WIDTH)), np.empty((SIZE, SIZE + 2, WIDTH))
    for each in range(len(stack)):
        if not _scatter(stack[each], scattering):
            out[each] = np.nan
            continue
        for direction, phase in enumerate(phases):
            _turn(scattering, phase, turned)
            for group, rank in enumerate(ranks):
                _reduce(turned, u[group], v[group], g[group], rank, su, system)
                solve(system, 2 * rank)
                for sign in range(2):
                    a = out[each, sign, direction]
                    _expand(su, system, rank, sign, t_inverse[group], phase, slots[group], a)


@kernel
def _scatter(dn: Reals, s: Reals) -> bool:
    """S = (D + L)^-1 (D - L) J = (2 (D + L)^-1 D - I) J, where J conjugates."""
    for i in range(SIZE):
        for j in range(SIZE):
            s[i, j] = dn[i, j]
        s[i, i] += i // 2 + 1
    if not invert(s):
        return False
    for i in range(SIZE):
        for j in range(SIZE):
            s[i, j] = (2 * s[i, j] * (j // 2 + 1) - (i == j)) * (1 - 2 * (j % 2))
    return True


@kernel
def _turn(s: Reals, phase: Complexes, turned: Reals) -> None:
    """Phi S Phi, with Phi = diag(phase)."""
    for m in range(MODES):
        for n in range(MODES):
            of_one = phase[m] * complex(s[2 * m, 2 * n], s[2 * m + 1, 2 * n])
            of_i = phase[m] * complex(s[2 * m, 2 * n + 1], s[2 * m + 1, 2 * n + 1])
            cos, sin = phase[n].real, phase[n].imag
            for part, (x, y) in enumerate(((of_one.real, of_i.real), (of_one.imag, of_i.imag))):
                turned[2 * m + part, 2 * n] = cos * x + sin * y
                turned[2 * m + part, 2 * n + 1] = cos * y - sin * x


@kernel
def _reduce(s: Reals, u: Reals, v: Reals, g: Reals, rank: int, su: Reals, system: Reals) -> None:
    """Fill in S U and the system [I - V^T S U | g, -i g], a 2x2 block at a time."""
    zero = spread(0.0)
    for q in range(rank):
        for m in range(MODES):
            a = b = c = d = zero
            for n in range(MODES):
                weight = load(u, (q, n))
                a += s[2 * m, 2 * n] * weight
                b += s[2 * m, 2 * n + 1] * weight
                c += s[2 * m + 1, 2 * n] * weight
                d += s[2 * m + 1, 2 * n + 1] * weight
            _store_block(su, m, q, a, b, c, d)
        for p in range(rank):
            a = d = spread(1.0 if p == q else 0.0)
            b = c = zero
            for m in range(MODES):
                weight = load(v, (p, m))
                a -= weight * load(su, (2 * m, 2 * q))
                b -= weight * load(su, (2 * m, 2 * q + 1))
                c -= weight * load(su, (2 * m + 1, 2 * q))
                d -= weight * load(su, (2 * m + 1, 2 * q + 1))
            _store_block(system, p, q, a, b, c, d)
        _store_block(system, q, rank, load(g, (q,)), zero, zero, zero - load(g, (q,)))


@register_jitable  # a cache of its own would name the lanes' type, and break if that module moved
def _store_block(matrix: Reals, i: int, j: int, a: object, b: object, c: object, d: object) -> None:
    store(matrix, (2 * i, 2 * j), a)
    store(matrix, (2 * i, 2 * j + 1), b)
    store(matrix, (2 * i + 1, 2 * j), c)
    store(matrix, (2 * i + 1, 2 * j + 1), d)


@kernel
def _expand(
    su: Reals,
    system: Reals,
    rank: int,
    sign: int,
    t_inverse: Reals,
    phase: Complexes,
    slots: NDArray[np.intp],
    a: Complexes,
) -> None:
    """a = Phi^-1 T^-1 S U z, times i for omega-."""
    b = np.empty((MODES + 1, 2, WIDTH))
    for m in range(MODES):
        real = imag = spread(0.0)
        for q in range(2 * rank):
            z = load(system, (q, 2 * rank + sign))
            real += z * load(su, (2 * m, q))
            imag += z * load(su, (2 * m + 1, q))
        store(b, (m, 0), real)
        store(b, (m, 1), imag)
    for n in range(a.shape[1]):
        real = imag = spread(0.0)
        for m in range(n, MODES):
            real += load(t_inverse, (n, m)) * load(b, (m, 0))
            imag += load(t_inverse, (n, m)) * load(b, (m, 1))
        store(b, (MODES, 0), real)
        store(b, (MODES, 1), imag)
        back = phase[n].conjugate() * (1j if sign else 1 + 0j)
        for lane in range(WIDTH):
            a[slots[lane], n] = back * complex(b[MODES, 0, lane], b[MODES, 1, lane])
