"""Compares a converted model with recorded arrays, or with the real DL4J."""

from dl4j_import.checking.results import Verification
from dl4j_import.verifying.checks import verify

__all__ = ["Verification", "verify"]
