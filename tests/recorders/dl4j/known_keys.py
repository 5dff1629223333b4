"""Write the table of the keys that DL4J's releases save for each class. Needs a JDK and Maven."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

from dl4j_converters.formats.dl4j.legacy import unknown_keys
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.network import registry
from dl4j_import.checking.java import jvm, maven

PROGRAM = Path(__file__).parent / "programs" / "SerializedKeys.java"
# Classes that have no node, and are kept as plain data.
SETTINGS = ("org.nd4j.linalg.", ".constraint.", ".weightnoise.", "Configuration")
# These are only looked into, never run, so a neighbour's dependencies serve.
NEIGHBOURS = {"0.4-rc3.8": "0.4.0", "0.4-rc3.9": "0.4.0", "0.4-rc3.10": "0.4.0", "0.9.0": "0.9.1"}


def class_path(release):
    if release not in NEIGHBOURS:
        return jvm.resolve_classpath(release)
    name = "deeplearning4j-core" if release.startswith("0.4") else "deeplearning4j-nn"
    goal = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy"
    artifact = f"-Dartifact=org.deeplearning4j:{name}:{release}"
    folder = maven.cache_dir() / "jars"
    subprocess.run(["mvn", "-q", "-B", goal, artifact, f"-DoutputDirectory={folder}"], check=True)
    return [folder / f"{name}-{release}.jar", *jvm.resolve_classpath(NEIGHBOURS[release])]


def main():
    nodes = {name for name, _ in registry.registered()}
    table = defaultdict(set)
    for release in RELEASES:
        jars = class_path(release)
        done = jvm.run_java("SerializedKeys", [], [jvm.compile_java([PROGRAM], []), *jars])
        rows = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith("keys ")]
        for name, *keys in rows:
            if name in nodes or any(part in name for part in SETTINGS):
                table[registry.simple_name(name)].update(map(folded_key, keys))
        print(f"{release}: {len(rows)} classes", flush=True)
    text = json.dumps({name: " ".join(sorted(table[name])) for name in sorted(table)}, indent=0)
    unknown_keys.TABLE.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
