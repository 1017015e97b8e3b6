"""Index code of PDE solvers."""

from .base import Array, Namespace, Operand, window, workload
from .classic import laplacian


@workload(lambda k: [(1024 * k, 1024)])
def heat_steps(xp: Namespace, u: Array) -> Array:
    """Three explicit steps with a fixed boundary."""
    u = xp.copy(u)
    for _ in range(3):
        u = xp.add_to_window(u, window[1:-1, 1:-1], 0.2 * laplacian(u))
    return u


@workload(lambda k: [(1024 * k + 1, 1024), (1024 * k, 1025)])
def staggered_grid_grad(xp: Namespace, u: Array, v: Array) -> tuple[Array, Array]:
    """The incompressibility loss of a velocity field on a staggered grid."""

    def loss(u: Array, v: Array) -> Array:
        return xp.square(u[1:] - u[:-1] + v[:, 1:] - v[:, :-1]).sum()

    return xp.grad(loss, argnums=(0, 1))(u, v)


@workload(lambda k: [(1024 * k, 1024)])
def periodic_burgers(xp: Namespace, u: Array) -> Array:
    """One step on a ring, with rolls for the neighbours."""
    left, right = xp.roll(u, 1, 1), xp.roll(u, -1, 1)
    return u - 0.05 * u * (right - left) + 0.1 * (left - 2 * u + right)


@workload(lambda k: [(1024 * k, 1024)] * 2)
def reaction_diffusion(xp: Namespace, u: Array, v: Array) -> tuple[Array, Array]:
    """One Gray-Scott step on a torus."""

    def diffusion(field: Array) -> Array:
        return sum([xp.roll(field, by, axis) for by in (1, -1) for axis in (0, 1)]) - 4 * field

    return (
        u + 0.16 * diffusion(u) - u * v * v + 0.035 * (1 - u),
        v + 0.08 * diffusion(v) + u * v * v - 0.1 * v,
    )


@workload(lambda k: [(1024 * k, 1024), (1024 * k, 1023), (1024 * k - 1, 1024)])
def fdtd_step(xp: Namespace, ez: Array, hx: Array, hy: Array) -> tuple[Array, Array, Array]:
    """Maxwell's equations on a 2-D Yee grid: the magnetic fields, and then the electric one."""
    hx = hx - 0.5 * (ez[:, 1:] - ez[:, :-1])
    hy = hy + 0.5 * (ez[1:] - ez[:-1])
    curl = (hy[1:, 1:-1] - hy[:-1, 1:-1]) - (hx[1:-1, 1:] - hx[1:-1, :-1])
    return xp.add_to_window(xp.copy(ez), window[1:-1, 1:-1], 0.5 * curl), hx, hy


@workload(lambda k: [Operand((1024 * k, 1024), between=(1, 2)), *[(1024 * k, 1024)] * 2])
def shallow_water(xp: Namespace, h: Array, hu: Array, hv: Array) -> tuple[Array, Array, Array]:
    """A Lax-Friedrichs step of the depth and the two momenta, on the interior of the grid."""

    def advance(q: Array, across: Array, down: Array) -> Array:
        mean = 0.25 * (q[1:-1, 2:] + q[1:-1, :-2] + q[2:, 1:-1] + q[:-2, 1:-1])
        outflow = across[1:-1, 2:] - across[1:-1, :-2] + down[2:, 1:-1] - down[:-2, 1:-1]
        return mean - 0.01 * outflow

    pressure, shear = 4.905 * h * h, hu * hv / h
    return (
        advance(h, hu, hv),
        advance(hu, hu * hu / h + pressure, shear),
        advance(hv, shear, hv * hv / h + pressure),
    )


VELOCITIES = ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1))
OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)


@workload(lambda k: [(9, 112 * k, 1024), (112 * k, 1024)])
def lattice_streaming(xp: Namespace, f: Array, level: Array) -> Array:
    """D2Q9 lattice Boltzmann streaming, which bounces back where the level set marks a solid."""
    moved = [xp.roll(f[i], VELOCITIES[i], (0, 1)) for i in range(9)]
    bounced = [moved[i] for i in OPPOSITE]
    return xp.where(level > 1.5, xp.stack(bounced, 0), xp.stack(moved, 0))


@workload(lambda k: [(16 * k, 256, 256)] * 3, bfloat16=True)
def wave_3d(xp: Namespace, u: Array, previous: Array, speed: Array) -> Array:
    """A leapfrog step of the acoustic wave equation, with a seven-point stencil."""
    p = xp.pad(u, [(1, 1)] * 3)
    along_z = p[2:, 1:-1, 1:-1] + p[:-2, 1:-1, 1:-1]
    along_y = p[1:-1, 2:, 1:-1] + p[1:-1, :-2, 1:-1]
    along_x = p[1:-1, 1:-1, 2:] + p[1:-1, 1:-1, :-2]
    return 2 * u - previous + 0.1 * speed * (along_z + along_y + along_x - 6 * u)
