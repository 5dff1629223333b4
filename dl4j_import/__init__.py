"""Turns saved Deeplearning4j models into native Keras 3 models, with no JVM.

The names in `__all__` are the public interface; every module below this one is private.
"""

from dl4j_import import startup  # noqa: F401

# isort: split
import dl4j_converters.extensions  # noqa: F401  (registers ShapeMatchVertex)
from dl4j_converters.authoring.builder import GraphBuilder
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import (
    ChoiceError,
    ExportError,
    FileFormatError,
    JavaError,
    ModelError,
    ModelWarning,
    ShapeError,
    UnsupportedError,
)
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.limits import limits
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.table import Table
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import (
    Activation,
    Layer,
    Loss,
    Memory,
    Parameter,
    Preprocessor,
    Vertex,
)
from dl4j_converters.network.registry import register
from dl4j_converters.network.types import TensorType
from dl4j_converters.normalizers.stated import Normalizer
from dl4j_converters.validation import Problem
from dl4j_import.api.authoring import validate, write
from dl4j_import.api.exporting import export
from dl4j_import.api.loading import describe, load, read
from dl4j_import.api.saving import save
from dl4j_import.api.verifying import verify
from dl4j_import.checking.results import Verification
from dl4j_import.inspection.report import Report
from dl4j_import.migration.manifest import MigratedModel, Migration
from dl4j_import.migration.running import migrate
from dl4j_import.models.stepping import Stepper
from dl4j_import.pipeline import Pipeline
from dl4j_import.pipeline.answers import Prediction
from dl4j_import.pipeline.boxes import Box, find_boxes
from dl4j_import.pipeline.evaluation import Evaluation, RegressionEvaluation
from dl4j_import.pipeline.labels import best_label
from dl4j_import.pipeline.sentences import Sentences, WordVectors
from dl4j_import.recording.recorder import RecordedRun, record
from dl4j_import.targets.quantization.result import Quantization
from dl4j_import.version import __version__ as __version__

__all__ = [
    "Activation",
    "Box",
    "Checkpoint",
    "ChoiceError",
    "Evaluation",
    "ExportError",
    "FileFormatError",
    "GraphBuilder",
    "Images",
    "JavaError",
    "Layer",
    "Loss",
    "Memory",
    "MigratedModel",
    "Migration",
    "ModelError",
    "ModelWarning",
    "Network",
    "Normalizer",
    "Parameter",
    "Pipeline",
    "Prediction",
    "Preprocessor",
    "Problem",
    "Quantization",
    "RecordedRun",
    "RegressionEvaluation",
    "Report",
    "Sentences",
    "Sequences",
    "ShapeError",
    "Stepper",
    "Table",
    "TensorType",
    "UnsupportedError",
    "Verification",
    "Vertex",
    "WordVectors",
    "best_label",
    "describe",
    "export",
    "find_boxes",
    "limits",
    "load",
    "migrate",
    "node",
    "read",
    "record",
    "register",
    "save",
    "validate",
    "verify",
    "write",
]
