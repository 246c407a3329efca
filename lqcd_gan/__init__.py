"""Topology of lattice gauge fields in JAX. Import the subpackage you need; this one loads nothing."""

# Here, so that the command can set them before JAX loads.
THREADS_VARIABLE, BACKEND_VARIABLE = "LQCD_GAN_THREADS", "LQCD_GAN_BACKEND"

__version__ = "0.3.0"
