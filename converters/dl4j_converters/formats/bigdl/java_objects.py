"""Says what a Java-serialized file of BigDL's or Analytics Zoo's is. Only class names are read."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dl4j_converters.containers.stream import JAVA_OBJECT_MAGIC

# A class's descriptor: a type code, the length of its name, and the name. The stream's first
# is that of the object itself, unless that is a collection or a class of the user's own.
_CLASS = re.compile(rb"\x72\0(.)(\[*L)?(?=com\.intel\.analytics\.)", re.DOTALL)
MODEL, PREPROCESSING = "BigDL model", "preprocessing step"
# The first that matches the class's name.
_KINDS = {
    r"\.(optim|keras\.metrics)\..*(Accuracy|Result|Loss|AUC|MAE|HitRatio|NDCG)": "metric",
    r"\.(optim|optimizers)\.": "optimizer",
    r"\.objectives\.|Criterion": "loss function",
    r"\.(feature|transform|dataset)\.": PREPROCESSING,
    r"\.utils\.Table$": "table, such as an optimizer's state",
    r"\.tensor\.": "tensor",
    r"\.ColumnFeatureInfo$": "description of a WideAndDeep's columns",
    r"\.(nn|keras|models|pipeline\.api|net|autograd)\.": MODEL,
}


@dataclass(frozen=True)
class JavaObject:
    class_name: str
    kind: str

    @property
    def refusal(self) -> str:
        if self.kind == MODEL:
            return (
                "it is a Java-serialized BigDL model, which is never opened because that can run "
                "code; load it in the BigDL that wrote it and save it again with saveModule"
            )
        advice = "pass the file that saveModule wrote"
        if self.kind == PREPROCESSING:
            advice = "pass the folder that the NNModel saved, or the file that saveModule wrote"
        return f"it is a Java-serialized {self.kind} ({self.class_name}), not a model; {advice}"


def java_object(head: bytes) -> JavaObject | None:
    """None for any other file."""
    if not head.startswith(JAVA_OBJECT_MAGIC) or not (found := _CLASS.search(head)):
        return None
    end = found.end(1) + ord(found[1])
    name = re.split(r"[^\w.$]", head[found.end() : end].decode("ascii", "replace"))[0]
    kinds = (kind for pattern, kind in _KINDS.items() if re.search(pattern, name))
    return JavaObject(name, next(kinds, "object of BigDL's"))
