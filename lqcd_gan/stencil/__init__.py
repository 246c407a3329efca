"""Runs a JAX function of one site's neighbours over a periodic lattice. It knows no physics."""

from lqcd_gan.stencil.cuda.probe import mix_a_batch
from lqcd_gan.stencil.cuda.self_check import probe
from lqcd_gan.stencil.dispatch import program
from lqcd_gan.stencil.lattice import Lattice
from lqcd_gan.stencil.loops import repeat, repeat_while
from lqcd_gan.stencil.operands import Field, Neighbours, PerComponent, Tap, own
from lqcd_gan.stencil.options import settings, using

probe(mix_a_batch)

__all__ = [
    "Field",
    "Lattice",
    "Neighbours",
    "PerComponent",
    "Tap",
    "own",
    "probe",
    "program",
    "repeat",
    "repeat_while",
    "settings",
    "using",
]
