"""The project's `network.py`, which builds, compiles, loads and saves the model."""

from __future__ import annotations

import ast
import inspect
import json
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_import.models.facts import stated_facts
from dl4j_import.models.signature import signature_of
from dl4j_import.targets.project.rendering import rendered
from dl4j_import.targets.source.builder import builder, compiling, needs_deeper_stack
from dl4j_import.targets.source.constructors import arguments_of
from dl4j_import.targets.source.contract import contract
from dl4j_import.targets.source.graph import GraphWriter
from dl4j_import.targets.source.namespace import Namespace
from dl4j_import.targets.source.syntax import call
from dl4j_import.targets.source.training import Training, stock_training
from dl4j_import.targets.source.weights import named_layers

_TELL_FACTS = [
    "    # They tell a Pipeline what the inputs and outputs mean.",
    '    model.dl4j_facts = (HERE / "facts.json").read_text(encoding="utf-8")',
    "",
]
_FOLLOW_PLAN = [
    "    # The plan has the rest of DL4J's step, such as penalties and gradient clipping.",
    '    training = json.loads((HERE / "training.json").read_text(encoding="utf-8"))',
    '    model.follow(training["plan"])',
]


def network_files(model: keras.Model) -> dict[str, str]:
    """Gives `network.py` and the files of settings that it reads."""
    follows_plan = isinstance(model, dl4j_layers.TrainingModel)
    training = Training(follows_plan=True) if follows_plan else stock_training(model)
    namespace = Namespace()
    writer = GraphWriter(namespace, training.regularizers)
    body, made = writer.body(model)
    files = {"facts.json": json.dumps(stated_facts(model), indent=2) + "\n"}
    settings, packages = [*_TELL_FACTS], ["import h5py"]
    if follows_plan:
        made.func = namespace.of(dl4j_layers.TrainingModel)
        stored = {"plan": model.plan}
        optimizer = _optimizer(model.optimizer, namespace, stored)
        if "np.float64(" in ast.unparse(optimizer):
            packages.append("import numpy as np")
        training.arguments = {"optimizer": optimizer, "loss": model.loss}
        files["training.json"] = json.dumps(stored, indent=2) + "\n"
        settings += _FOLLOW_PLAN
    if training.arguments:
        settings += compiling(model, training, writer)
    definitions = builder(model, writer, body, made, settings)
    standard = ["import io", *(["import json"] if follows_plan else []), "import os"]
    standard += ["import sys"] if needs_deeper_stack(model) else []
    is_nested = [layer for _, layer in named_layers(model)] != model.layers
    storage = rendered(
        "storage.py",
        follows_plan=follows_plan,
        has_centers=follows_plan and bool(model.centers),
        is_nested=is_nested,
        has_bfloat16=any(weight.dtype == "bfloat16" for weight in model.weights),
    )
    lines = [
        '"""The network in Keras. `load_model()` gives it with its latest weights.',
        *contract(signature_of(model)),
        '"""',
        "",
        *namespace.imports([*standard, "from pathlib import Path"], packages),
        "",
        "HERE = Path(__file__).resolve().parent",
        "# The weights as they were migrated. Training never changes this file.",
        'MIGRATED = HERE / "migrated.h5"',
        "# What train.py has made of them. Delete this file to go back.",
        'TRAINED = HERE / "trained.h5"',
        *definitions,
        "",
        storage,
        *(["", inspect.getsource(named_layers)] if is_nested else []),
    ]
    return {"network.py": "\n".join(lines), **files}


def _optimizer(optimizer: Any, namespace: Namespace, stored: dict[str, Any]) -> ast.Call:
    """The call that makes it again. A list with an entry for each variable goes into `stored`."""
    config = optimizer.get_config()
    if isinstance(optimizer, dl4j_layers.Updaters):
        stored["updaters"] = config["updaters"]
        arguments = {"updaters": ast.Name('training["updaters"]'), "base_rate": config["base_rate"]}
    else:
        arguments = arguments_of(optimizer)
        if optimizer.learning_rate.dtype == "float64":
            arguments["learning_rate"] = config["learning_rate"]
        # Keras would round a Python float to float32.
        for key in config:
            if isinstance(value := getattr(optimizer, key, None), np.float64):
                arguments[key] = call(ast.Name("np.float64"), [float(value)], {})
    # By this name, it gets its gradients on DL4J's scale.
    return call(namespace.of(type(optimizer)), (), arguments | {"name": optimizer.name})
