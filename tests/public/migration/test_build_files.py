"""The release that each kind of build names."""

import pytest

from dl4j_import.migration.build_files import BuildFiles

BETA7 = "1.0.0-beta7"
CORE = "org.deeplearning4j:deeplearning4j-core"


def dependency(version, artifact="deeplearning4j-core"):
    return (
        "<dependencies><dependency><groupId>org.deeplearning4j</groupId>"
        f"<artifactId>{artifact}</artifactId><version>{version}</version></dependency></dependencies>"
    )


def pom(*parts, name="app", parent=None, **properties):
    values = "".join(f"<{key}>{value}</{key}>" for key, value in properties.items())
    above = f"<parent><artifactId>{parent}</artifactId></parent>" if parent else ""
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<project xmlns="http://maven.apache.org/POM/4.0.0">'
        f"{above}<artifactId>{name}</artifactId><properties>{values}</properties>"
        f"{''.join(parts)}</project>"
    )


def stated(root, files, places=("app/src/model.zip",)):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return BuildFiles(root.resolve()).stated(places)


BUILDS = {
    "pom": {"pom.xml": pom(dependency(f"\n {BETA7} "), f"<!-- {dependency('0.9.1')} -->")},
    "pom in UTF-16": {"pom.xml": pom(dependency(BETA7)).encode("utf-16")},
    "nested properties": {"pom.xml": pom(dependency("${a}"), a="1.0.0-${b}", b="beta7")},
    "nearest": {"pom.xml": pom(dependency("0.9.1")), "app/pom.xml": pom(dependency(BETA7))},
    "past a pom without DL4J": {"pom.xml": pom(dependency(BETA7)), "app/pom.xml": pom()},
    "parent's property": {
        "pom.xml": pom(name="top", v=BETA7),
        "app/pom.xml": pom(dependency("${v}"), parent="top"),
    },
    "child overrides a managed version": {
        "pom.xml": pom(
            f"<dependencyManagement>{dependency('${v}')}</dependencyManagement>",
            name="top",
            v="0.9.1",
        ),
        "app/pom.xml": pom(dependency(""), parent="top", v=BETA7),
    },
    "core decides": {"pom.xml": pom(dependency(BETA7), dependency("0.9.1", "deeplearning4j-ui"))},
    "spark": {"pom.xml": pom(dependency(f"{BETA7}_spark_2", "dl4j-spark_2.11"))},
    "gradle": {"build.gradle": f"// compile '{CORE}:0.9.1'\ncompile '{CORE}:{BETA7}'"},
    "gradle, address": {"build.gradle": f"url 'https://a/*'; compile '{CORE}:{BETA7}@jar'"},
    "gradle, map": {
        "build.gradle": f"def v = '{BETA7}'\n/* v = '0.9.1' */\n"
        "compile group: 'org.deeplearning4j',\n name: 'deeplearning4j-nn', version: v"
    },
    "gradle, map in another order": {
        "build.gradle": "compile(name: 'deeplearning4j-nn', "
        f"version: '{BETA7}', group: 'org.deeplearning4j')\n"
        "compile group: 'junit', name: 'junit', version: '4.12'"
    },
    "gradle, sum": {"build.gradle": f"ext.v = '{BETA7}'\ncompile '{CORE}:' + project.v"},
    "gradle, ext above": {
        "build.gradle": f"ext {{ versions = [dl4j: '{BETA7}', junit: '4.12'] }}",
        "app/build.gradle": f'api "{CORE}:${{rootProject.ext.versions.dl4j}}"',
    },
    "gradle.properties": {
        "gradle.properties": f"#v=0.9.1\r\nv = {BETA7} \r\n",
        "app/build.gradle.kts": f'val v: String by project\napi("{CORE}:$v")',
    },
    "kts, extra": {
        "build.gradle.kts": f'extra["a.b"] = "{BETA7}"\napi("{CORE}:${{property("a.b")}}")'
    },
    "catalog": {
        "gradle/libs.versions.toml": f'[versions]\nd = "{BETA7}"\n[libraries]\n'
        f'core = {{ module = "{CORE}", version.ref = "d" }}',
        "app/build.gradle.kts": "implementation(libs.core)",
    },
    "catalog's version": {
        "gradle/libs.versions.toml": f'[versions]\ndl4j-all = {{ strictly = "{BETA7}" }}',
        "app/build.gradle.kts": f'api("{CORE}:${{libs.versions.dl4j.all.get()}}")',
    },
    "sbt": {
        "project/Versions.scala": f'object V {{ lazy val dl4j: String = "{BETA7}" }}',
        "build.sbt": 'libraryDependencies += "org.deeplearning4j" % "deeplearning4j-nn" % V.dl4j',
    },
    "leiningen": {
        "project.clj": f'(def dl4j-v "{BETA7}") (defproject a "1" :dependencies [\n'
        ';[org.deeplearning4j/deeplearning4j-core "0.9.1"]\n'
        '#_[org.deeplearning4j/deeplearning4j-core "0.8.0"]\n'
        "[org.deeplearning4j/deeplearning4j-core ~dl4j-v]])"
    },
}
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
DOUBTS = {
    "no known release": {
        "pom.xml": pom(dependency(BETA7)),
        "app/pom.xml": pom(dependency("1.0.0-SNAPSHOT")),
    },
    "'${v}'": {
        "pom.xml": pom(name="stranger", v=BETA7),
        "app/pom.xml": pom(dependency("${v}"), parent="top"),
    },
    "'${a}'": {"pom.xml": pom(dependency("${a}"), a="${a}${a}")},
    "0.9.1 in build.gradle and 1.0.0-beta7 in pom.xml": {
        "pom.xml": pom(dependency(BETA7)),
        "build.gradle": f"compile '{CORE}:0.9.1'",
    },
    "several DL4J releases": {
        "build.gradle": f"v = '0.9.1'\nif (recent) v = '{BETA7}'\ncompile \"{CORE}:$v\""
    },
    "app/pom.xml cannot be read": {"pom.xml": pom(dependency(BETA7)), "app/pom.xml": "<project>"},
    "pom.xml cannot be read": {
        "pom.xml": f'<!DOCTYPE p [<!ENTITY e0 "aaaaaaaaaa">{ENTITIES}]><p>&e10;</p>'
    },
}


@pytest.mark.parametrize("name", BUILDS)
def test_the_release_is_read(tmp_path, name):
    assert stated(tmp_path, BUILDS[name]).release == BETA7


@pytest.mark.parametrize("words", DOUBTS)
def test_a_build_that_settles_nothing_says_why(tmp_path, words):
    found = stated(tmp_path, DOUBTS[words])
    assert found.release is None
    assert words in found.doubt


def test_copies_in_builds_that_disagree_settle_nothing(tmp_path):
    files = {"a/pom.xml": pom(dependency(BETA7)), "b/pom.xml": pom(dependency("1.0.0-M1"))}
    found = stated(tmp_path, files, ["a/model.zip", "b/model.zip"])
    assert found.release is None
    assert "b/pom.xml names 1.0.0-M1 and a/pom.xml names 1.0.0-beta7" in found.doubt


def test_nothing_above_the_folder_is_read(tmp_path):
    (tmp_path / "pom.xml").write_text(pom(dependency(BETA7), name="top"))
    assert stated(tmp_path / "inner", {"pom.xml": pom(parent="top")}) is None
