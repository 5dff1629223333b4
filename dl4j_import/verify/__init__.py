"""Compares a converted model with recorded arrays, or with the real DL4J."""

from dl4j_import.verify.checks import verify
from dl4j_import.verify.results import Verification

__all__ = ["Verification", "verify"]
