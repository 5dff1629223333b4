"""A configuration as JSON or YAML text."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

from dl4j_converters.formats.dl4j.writing.encoding import encode_network
from dl4j_converters.network.graph import Network


def _finite(tree: Any) -> Any:
    """Jackson quotes NaN and Infinity."""
    if isinstance(tree, Mapping):
        return {key: _finite(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_finite(item) for item in tree]
    return json.dumps(tree) if isinstance(tree, float) and not math.isfinite(tree) else tree


def json_text(network: Network) -> str:
    return json.dumps(_finite(encode_network(network)), indent=2) + "\n"


def yaml_text(network: Network) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def mapping(dumper: Any, tree: dict[str, Any]) -> Any:
        # Jackson's YAML takes an object's class from its tag.
        key = "type" if str(tree.get("type")).endswith("Distribution") else "@class"
        fields = [(name, item) for name, item in tree.items() if name != key]
        return dumper.represent_mapping(tree.get(key, "tag:yaml.org,2002:map"), fields)

    def text(dumper: Any, value: str) -> Any:
        # Quoted, so that a name such as 1e3 stays text.
        return dumper.represent_scalar(
            "tag:yaml.org,2002:str", value, None if value.isidentifier() else '"'
        )

    Dumper.add_representer(dict, mapping)
    Dumper.add_representer(str, text)
    return str(yaml.dump(_finite(encode_network(network)), Dumper=Dumper, explicit_start=True))
