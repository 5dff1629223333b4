"""Says what a model takes and gives. It goes by position, since a name is text from the file."""

from __future__ import annotations

from dl4j_import.models.signature import Port, Signature
from dl4j_import.targets.source.syntax import INDENT, wrapped


def contract(signature: Signature) -> list[str]:
    """Gives the lines of a docstring that describe each input and output."""
    inputs = [_shape(x) + _about_input(signature, x) for x in signature.inputs]
    outputs = [_shape(y) + _about_output(signature, y) for y in signature.outputs]
    lines = []
    for title, texts in (("Input", inputs), ("Output", outputs)):
        lines += ["", f"{title}s, in this order:" if len(texts) > 1 else f"{title}:"]
        for number, text in enumerate(texts, 1):
            mark = f"{number}. " if len(texts) > 1 else ""
            lines += wrapped(text, INDENT + mark, INDENT + " " * len(mark))
    return lines


def _about_input(signature: Signature, port: Port) -> str:
    if port.role == "state":
        return " A recurrent state, which starts as zeros."
    if not signature.types:
        return ""
    if port.masked_input:
        number = [x.name for x in signature.inputs].index(port.masked_input) + 1
        return f" The mask of input {number}: 1 for data, 0 for padding."
    if signature.types.known[port.name].indices:
        text = " Indices from 0, as whole numbers."
    elif port.is_normalized_inside:
        text = " Raw values: the model normalizes them."
    else:
        text = " Scale it as in training: the model has no normalizer."
    if port.swaps_red_blue:
        text += " The model swaps red and blue."
    elif ("channels", 3) in zip(port.axes, port.shape, strict=False):
        text += " Order the colours as in training; DataVec loads BGR."
    return text


def _about_output(signature: Signature, port: Port) -> str:
    if port.role == "state":
        number = len(signature.inputs) - len(signature.outputs) + signature.outputs.index(port) + 1
        return f" The state to pass as input {number} in the next call."
    return "" if port.rows_are_examples else " Its rows are not the examples."


def _shape(port: Port) -> str:
    names = port.axes if len(port.axes) == len(port.shape) else [""] * len(port.shape)
    parts = [
        (name or "any") if size is None else f"{name}={size}".lstrip("=")
        for name, size in zip(names[1:], port.shape[1:], strict=True)
    ]
    return f"{port.dtype} [{', '.join(['batch', *parts])}]."
