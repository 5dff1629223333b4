"""Runs a TransformProcess that DataVec saved, one row at a time."""
