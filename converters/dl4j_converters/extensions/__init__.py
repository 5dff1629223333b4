"""Classes from outside DL4J, added through the same hook that users have."""

from dl4j_converters.extensions import shape_match  # noqa: F401
