"""Files: gauge configurations, run folders, tables of charges and saved models. Loads no JAX."""

from lqcd_gan.io.gauge_files.header import GaugeHeader, betas_differ
from lqcd_gan.io.gauge_files.reading import (
    GaugeFile,
    is_gauge_file,
    read_gauge,
    read_gauge_file,
    read_gauge_header,
)
from lqcd_gan.io.gauge_files.writing import GAUGE_FORMATS, write_gauge
from lqcd_gan.io.models import Model, ModelInfo, is_model, read_model
from lqcd_gan.io.provenance import GeneratorCheck, Provenance, TrainingSet
from lqcd_gan.io.runs.missing_data import MissingData, find_missing, read_measurements
from lqcd_gan.io.runs.run_folder import Run, Thermalization, is_run, read_run
from lqcd_gan.io.samples import Samples, read_densities, read_provenance, read_samples
from lqcd_gan.io.tables.reading import ChargeTable, read_table
from lqcd_gan.io.vtk import write_vtk

__all__ = [
    "GAUGE_FORMATS",
    "ChargeTable",
    "GaugeFile",
    "GaugeHeader",
    "GeneratorCheck",
    "MissingData",
    "Model",
    "ModelInfo",
    "Provenance",
    "Run",
    "Samples",
    "Thermalization",
    "TrainingSet",
    "betas_differ",
    "find_missing",
    "is_gauge_file",
    "is_model",
    "is_run",
    "read_densities",
    "read_gauge",
    "read_gauge_file",
    "read_gauge_header",
    "read_measurements",
    "read_model",
    "read_provenance",
    "read_run",
    "read_samples",
    "read_table",
    "write_gauge",
    "write_vtk",
]
