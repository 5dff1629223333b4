"""A table's runs of rows, one row at a time."""

from dl4j_converters.loaders.table import blocks


def singly(runs):
    for names, values in runs:
        yield from zip(names, [values] if isinstance(values, Exception) else values, strict=True)


def numbered_rows(table, file):
    return singly(blocks(table, file))
