"""Record what each constructor and builder method does, in every release from 0.6.0 on.

Needs a JDK and Maven. Writes formats/java/releases.json.gz, which catalog.py describes.
It then prints each random chain of calls whose result that file does not explain.
"""

import gzip
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.java import catalog
from dl4j_converters.formats.java.combining import combined
from dl4j_converters.formats.java.overloads import effect_for
from dl4j_converters.formats.java.values import Call, Place
from dl4j_import.checking.java import jvm

SOURCES = sorted((Path(__file__).parent / "programs").glob("BuilderCalls*.java"))


def run_trials(release):
    # 0.9.0 depends on a snapshot that is gone. 0.9.1, ten days later, only mended faults.
    jars = jvm.resolve_classpath("0.9.1" if release == "0.9.0" else release)
    own = [jar for jar in jars if jar.name.startswith(("deeplearning4j-nn", "nd4j-api"))]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "trials")
        classpath = [jvm.compile_java(SOURCES, jars), *jars]
        jvm.run_java("BuilderCalls", [out, *own], classpath, options=["-XX:TieredStopAtLevel=1"])
        return [json.loads(line) for line in out.read_text("utf-8").splitlines()]


def markers_of(arguments, types):
    """Each marker with its placeholder. Booleans and constants are not markers but cases."""
    found = []
    for index, (value, kind) in enumerate(zip(arguments, types, strict=True)):
        if isinstance(value, bool) or value in (None, 0, 1, -1, []):
            continue
        if not isinstance(value, str) or (kind == "String" and value.startswith("text")):
            found.append((value, f"${index}"))
        if isinstance(value, list):
            found += [(item, f"${index}.{place}") for place, item in enumerate(value)]
    return found


def template(value, markers):
    for marker, placeholder in markers:
        if value == marker:
            return placeholder
        # A layer copies each constraint, and gives the copy the names of parameters.
        both = isinstance(value, dict) and isinstance(marker, dict)
        if both and "params" in value and value == marker | {"params": value["params"]}:
            return {"$": placeholder, "params": value["params"]}
    if isinstance(value, list):
        return [template(item, markers) for item in value]
    if isinstance(value, dict):
        return {key: template(item, markers) for key, item in value.items()}
    return value


def effect_of(signature, rows, defaults):
    """The templates that explain the trials, or None if the result is not made of the arguments."""
    types = catalog.parameter_types(signature)
    rows = [(index, given, tree and catalog.fields_of(tree)) for index, given, tree in rows]
    keys = sorted(
        {
            key
            for *_, tree in rows
            if tree is not None
            for key in {*tree, *defaults}
            if tree.get(key) != defaults.get(key)
        }
    )

    def unexplained(known, arguments, tree):
        def explains(key):
            if key in array_keys:
                return tree.get(key) is not None
            try:
                return key in known and catalog.filled(known[key], arguments) == tree.get(key)
            except IndexError:
                return False

        markers = markers_of(arguments, types)
        return {key: template(tree.get(key), markers) for key in keys if not explains(key)}

    (_, first, tree), (_, second, other) = rows[:2]
    array_keys, usual = [], None
    if tree is not None and other is not None and None not in first:
        usual = unexplained({}, first, tree)
        if "INDArray" in types:
            array_keys = list(unexplained(usual, second, other))[:1]
            usual |= dict.fromkeys(array_keys, f"${types.index('INDArray')}")
        if unexplained(usual, second, other):
            return None
    elif len(types) != 1:
        return None
    cases = {}
    for index, given, tree in rows[2:]:
        differences = None if tree is None else unexplained(usual or {}, given, tree)
        if differences != (None if usual is None else {}):
            cases[catalog.case_label(index, given[index])] = differences
    return [usual, cases]


def drop_derived_keys(java_class):
    """These come from getters that work them out from other keys, and nothing reads them."""
    trees = [tree for _, rows in java_class["calls"] for *_, tree in rows]
    trees += [tree for _, tree in filter(None, java_class["chains"])]
    for fields in map(catalog.fields_of, filter(None, [java_class["defaults"], *trees])):
        if "layerParams" in fields:
            fields["layerParams"] = None
        if java_class["name"] == "Bidirectional":
            for key in ("nin", "nout", "rnndataFormat"):
                fields.pop(key, None)


def classes_of(trials):
    classes, enums = {}, {}
    for each in trials:
        defaults = catalog.fields_of(each["defaults"] or {})
        drop_derived_keys(each)
        calls = {}
        for signature, rows in each["calls"]:
            if signature.startswith("new(") and each["defaults"] is None:
                continue
            calls[signature] = effect_of(signature, rows, defaults)
            for index, given, _ in rows[2:]:
                kind = catalog.parameter_types(signature)[index]
                if isinstance(given[index], str) and kind != "String":
                    enums.setdefault(kind, {})[given[index]] = given[index]
        kept = {key: each[key] for key in ("name", "kinds", "defaults", "methods", "constants")}
        classes[each["name"]] = kept | {"calls": calls}
    for name, constants in enums.items():
        blank = {"name": name, "kinds": [name], "defaults": None, "methods": [], "calls": {}}
        classes.setdefault(name, blank | {"constants": constants})
    return classes


def write(trials_by_release):
    calls, releases, before = {}, {}, {}
    for release, trials in trials_by_release:
        classes = classes_of(trials)
        for each in classes.values():
            texts = (json.dumps(call, sort_keys=True) for call in each["calls"].items())
            each["calls"] = sorted(calls.setdefault(text, len(calls)) for text in texts)
        names = sorted({*classes, *before})
        releases[release] = {n: classes.get(n) for n in names if classes.get(n) != before.get(n)}
        before = classes
    data = {"calls": [json.loads(text) for text in calls], "releases": releases}
    text = json.dumps(data, separators=(",", ":"))
    catalog.FILE.write_bytes(gzip.compress(text.encode(), mtime=0))


def disagreements(release, trials):
    """Where the real builders' random chains of calls differ from what the written file gives."""
    index = RELEASES.index(release)
    for each in trials:
        java_class = catalog.classes(index)[each["name"]]
        for calls, real in filter(None, each["chains"]):
            steps = []
            for signature, arguments in calls:
                call = Call(signature.partition("(")[0], arguments, Place(Path(each["name"]), 0))
                effect = java_class.overloads(call.name).get(signature)
                steps.append((call, effect_for(effect, arguments)))
            if any(changes is None for _, changes in steps):
                continue
            with suppress(UnsupportedError):
                ours = catalog.fields_of(combined(java_class, steps, index))
                for key, value in catalog.fields_of(real).items():
                    if key == "constraints":
                        for constraint in [*(value or []), *(ours[key] or [])]:
                            constraint["params"].sort()
                    if ours.get(key) != value and (key, value) != ("headSize", -1):
                        yield f"{release} {each['name']} {key}: {ours.get(key)}, not {value}"


def main():
    trials = {release: run_trials(release) for release in RELEASES[RELEASES.index("0.6.0") :]}
    write(trials.items())
    found = [line for pair in trials.items() for line in disagreements(*pair)]
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
