"""Times `migrate` on a large Java project against parsing its files.

    python benchmarks/java_source.py [--files 5000] [--networks 20]

Each network has a program that trains and saves it, with constants in another file. A size comes
from the data, so each ends as undecided and none is built. The times are those of the CPU, and
include the worker process's. The run fails if it takes over three times as long as parsing.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

import tree_sitter
import tree_sitter_java

from dl4j_import import migrate

POM = """<project><dependencies><dependency><groupId>org.deeplearning4j</groupId>
<artifactId>deeplearning4j-core</artifactId><version>1.0.0-M2.1</version>
</dependency></dependencies></project>"""
METHOD = """
    /** Adds up the items that are longer than the limit. */
    public int total%d(List<String> items, int limit) {
        int sum = 0;
        for (String item : items) {
            if (item.length() > limit && !item.startsWith("#")) {
                sum += item.trim().length() * 2;
            }
        }
        return sum;
    }
"""
ORDINARY = "import java.util.List;\n\npublic class NAME {\n%s}\n" % "".join(  # noqa: UP031
    METHOD % number for number in range(12)
)
SIZES = "public class NAME { public static final int HIDDEN = 16; }\n"
TRAINER = """import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;

public class NAME {
    static MultiLayerConfiguration create(int numInputs) {
        return new NeuralNetConfiguration.Builder().list()
            .layer(new DenseLayer.Builder().nIn(numInputs).nOut(app.Sizes.HIDDEN).build())
            .layer(new OutputLayer.Builder().nOut(3).build())
            .build();
    }

    public static void main(String[] args) throws Exception {
        int columns = Integer.parseInt(args[0]);
        MultiLayerNetwork net = new MultiLayerNetwork(create(columns));
        net.init();
        ModelSerializer.writeModel(net, "NAME.zip", true);
    }
}
"""


def write_project(root: Path, count: int, networks: int) -> None:
    def write(package: str, name: str, text: str) -> None:
        folder = root.joinpath("src", "main", "java", *package.split("."))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.java").write_text(f"package {package};\n" + text.replace("NAME", name))

    write("app", "Sizes", SIZES)
    for index in range(count - 1):
        write(f"app.part{index // 100}", f"Class{index}", TRAINER if index < networks else ORDINARY)
    (root / "pom.xml").write_text(POM)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--networks", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_project(root := Path(folder, "project"), arguments.files, arguments.networks)
        java = tree_sitter.Parser(tree_sitter.Language(tree_sitter_java.language()))
        start = cpu_seconds()
        for path in root.rglob("*.java"):
            java.parse(path.read_bytes())
        parsed = cpu_seconds()
        migration = migrate(root, Path(folder, "out"), formats="keras")
        parsing, migrating = parsed - start, cpu_seconds() - parsed
    assert [model.status for model in migration.models] == ["undecided"] * arguments.networks
    assert "keras" not in sys.modules
    print(f"parsing {parsing:.2f} s, migrate {migrating:.2f} s, ratio {migrating / parsing:.2f}")
    sys.exit(migrating > 3 * parsing)


if __name__ == "__main__":
    main()
