"""The releases that each kind of build spells."""

import pytest

from dl4j_converters.formats.dl4j.legacy.builds import releases_in_build

BETA7 = "1.0.0-beta7"
CORE = "org.deeplearning4j:deeplearning4j-core"


def dependency(version, artifact="deeplearning4j-core"):
    return (
        "<dependencies><dependency><groupId>org.deeplearning4j</groupId>"
        f"<artifactId>{artifact}</artifactId><version>{version}</version></dependency></dependencies>"
    )


def profile(*parts, **properties):
    values = "".join(f"<{key}>{value}</{key}>" for key, value in properties.items())
    inner = f"<properties>{values}</properties>{''.join(parts)}"
    return f"<profiles><profile>{inner}</profile></profiles>"


def pom(*parts, name="app", parent=None, **properties):
    values = "".join(f"<{key}>{value}</{key}>" for key, value in properties.items())
    above = f"<parent><artifactId>{parent}</artifactId></parent>" if parent else ""
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<project xmlns="http://maven.apache.org/POM/4.0.0">'
        f"{above}<artifactId>{name}</artifactId><properties>{values}</properties>"
        f"{''.join(parts)}</project>"
    )


def spelled(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return releases_in_build(root / "app/src/model.zip")


BUILDS = {
    "pom": {"pom.xml": pom(dependency(f"\n {BETA7} "), f"<!-- {dependency('0.9.1')} -->")},
    "pom in UTF-16": {"pom.xml": pom(dependency(BETA7)).encode("utf-16")},
    "nested properties": {"pom.xml": pom(dependency("${a}"), a="1.0.0-${b}", b="beta7")},
    "past a pom without DL4J": {"pom.xml": pom(dependency(BETA7)), "app/pom.xml": pom()},
    "parent's property": {
        "pom.xml": pom(name="top", v=BETA7),
        "app/pom.xml": pom(dependency("${v}"), parent="top"),
    },
    "a managed backend": {
        "pom.xml": pom(
            f"<dependencyManagement>{dependency(BETA7, 'nd4j-native')}</dependencyManagement>",
            dependency("", "${backend}"),
            backend="nd4j-native",
        )
    },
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
    "exactly": {"pom.xml": pom(dependency(f"[{BETA7}]"))},
    "entity of HTML": {"pom.xml": pom(dependency(BETA7), "<name>S&oslash;ren &amp; co</name>")},
    "a parent out of sight, overridden": {
        "pom.xml": pom(dependency("${v}"), parent="spring-boot-starter-parent", v=BETA7)
    },
    "a parent to one side": {
        "base/pom.xml": pom(name="top", v=BETA7),
        "app/pom.xml": pom(dependency("${v}"), parent="top").replace(
            "</parent>", "<relativePath>../base</relativePath></parent>"
        ),
    },
    "a module": {
        "pom.xml": pom("<modules><module>java/train</module></modules>", name="top"),
        "java/train/pom.xml": pom(dependency(BETA7)),
    },
    "the project's own version": {
        "pom.xml": pom(dependency("${project.version}"), f"<version>{BETA7}</version>")
    },
    "other libraries": {
        "pom.xml": pom(dependency(BETA7), "<version>0.5.0</version>", jjwt="0.9.1"),
        "build.gradle": "version = '0.6.0'\ncompile 'io.jsonwebtoken:jjwt:0.9.1'",
    },
    "gradle, strictly": {"build.gradle": f"api '{CORE}:{BETA7}!!'"},
    "gradle, rich version": {
        "build.gradle": f"api('{CORE}') {{ version {{ strictly '{BETA7}' }} }}"
    },
    "gradle, exclusion": {
        "build.gradle": f"group = 'org.deeplearning4j'\napi('{CORE}:{BETA7}') {{\n"
        "exclude group: 'org.nd4j', module: 'nd4j-base64' }"
    },
    "gradle, applied script": {
        "build.gradle": f'apply from: "$rootDir/config/pins.gradle"\napi "{CORE}:${{v[\'nets\']}}"',
        "config/pins.gradle": f"ext.v = ['jwt': '0.9.1', 'nets': '{BETA7}']",
    },
    "gradle, default": {
        "build.gradle": f"def v = findProperty('nets') ?: '{BETA7}'\napi \"{CORE}:$v\""
    },
    "buildSrc": {
        "build.gradle.kts": "implementation(Libs.nets)",
        "buildSrc/src/main/kotlin/Libs.kt": f'object Pins {{ const val nets = "{BETA7}" }}\n'
        f'object Libs {{ const val nets = "{CORE}:${{Pins.nets}}" }}',
    },
    "sbt, map": {
        "build.sbt": f'val pins = Map("jwt" -> "0.9.1", "nets" -> "{BETA7}")\n'
        'val nets = "org.deeplearning4j" % "deeplearning4j-core" % pins("nets")'
    },
}
MANAGED = f"<dependencyManagement>{dependency('${v}')}</dependencyManagement>"
# Each spells both 0.9.1 and beta7.
SEVERAL = {
    "nested projects": {"pom.xml": pom(dependency("0.9.1")), "app/pom.xml": pom(dependency(BETA7))},
    "a child's property": {
        "pom.xml": pom(MANAGED, name="top", v="0.9.1"),
        "app/pom.xml": pom(dependency(""), parent="top", v=BETA7),
    },
    "a profile": {
        "pom.xml": pom(name="top", v=BETA7),
        "app/pom.xml": pom(dependency("${v}"), profile(v="0.9.1"), parent="top"),
    },
    "maven.config": {
        "pom.xml": pom(dependency("${v}"), v="0.9.1"),
        ".mvn/maven.config": f"-B -Dv={BETA7}\n# -Dv=0.8.0",
    },
    "another module": {
        "settings.gradle": "include 'app', ':tools:train'",
        "app/build.gradle": f"api '{CORE}:{BETA7}'",
        "tools/train/build.gradle": f"api '{CORE}:0.9.1'",
    },
    "two artifacts": {"pom.xml": pom(dependency(BETA7), dependency("0.9.1", "deeplearning4j-ui"))},
    "two tools": {"pom.xml": pom(dependency(BETA7)), "build.gradle": f"compile '{CORE}:0.9.1'"},
    "a default and its property": {
        "build.gradle": f"v = findProperty('nets') ?: '0.9.1'\napi \"{CORE}:$v\"",
        "gradle.properties": f"nets={BETA7}",
    },
    "a default and its variable": {
        "build.gradle": f"v = pinned ? project.nets : '0.9.1'\napi \"{CORE}:$v\"",
        "gradle.properties": f"pinned=true\nnets={BETA7}",
    },
    "a condition on two lines": {
        "build.gradle": f"v = recent ? '{BETA7}'\n  : '0.9.1'\napi \"{CORE}:$v\""
    },
    "a version and a strict one": {
        "build.gradle": f"api('{CORE}:{BETA7}') {{ because 'old'; version {{ strictly '0.9.1' }} }}"
    },
    "a condition": {"build.gradle": f"v = recent ? '{BETA7}' : '0.9.1'\ncompile \"{CORE}:$v\""},
}
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
# Each is added to a project that spells beta7, and may bring a release of its own.
UNPLACED = {
    **{
        f"not understood, {name}": {"build.gradle.kts": f'val v = {value}\napi("{CORE}:$v")'}
        for name, value in {
            "a lambda": f'"{BETA7}".takeIf {{ recent }} ?: "0.9.1"',
            "a method": f'"{BETA7}".replace("7", "6")',
            "a method on the next line": f'"{BETA7}"\n  .dropLast(1)',
            "braces": f'if (recent) {{ "{BETA7}" }} else {{ "0.9.1" }}',
            "a function": f'pick("{BETA7}", "0.9.1")',
            "a function and a default": f'pick() ?: "{BETA7}"',
            "the environment": f'System.getenv("NETS") ?: "{BETA7}"',
        }.items()
    },
    "a method after the artifact": {
        "build.gradle.kts": f'api("{CORE}:" + "{BETA7}".replace("7", "6"))'
    },
    "a method after a named version": {
        "build.gradle": "api group: 'org.nd4j', name: 'nd4j-api', "
        f"version: '{BETA7}'.replace('7', '6')"
    },
    "a backend that nothing manages": {
        "app/pom.xml": pom(dependency(BETA7), dependency("", "${b}"), b="nd4j-native")
    },
    "a snapshot": {"app/pom.xml": pom(dependency("1.0.0-SNAPSHOT"))},
    "a range": {"app/pom.xml": pom(dependency("[0.9.1,)"))},
    "a dynamic version": {"build.gradle": f"api '{CORE}:1.0.0-M1+'"},
    "an unseen parent's property": {"app/pom.xml": pom(dependency("${v}"), parent="unseen")},
    "an unseen parent's version": {"app/pom.xml": pom(dependency(""), parent="unseen")},
    "an unseen parent's dependency": {"app/pom.xml": pom(parent="unseen")},
    "a profile under an unseen parent": {
        "app/pom.xml": pom(dependency("${w}"), profile(w=BETA7), parent="unseen")
    },
    "a platform": {"build.gradle": "api 'org.deeplearning4j:deeplearning4j-nn'"},
    "the environment": {"build.gradle": f"w = System.getenv('NETS')\napi \"{CORE}:$w\""},
    "a rule": {"build.gradle": "if (it.group == 'org.deeplearning4j') it.useVersion(pinned)"},
    "the project's version": {"build.gradle": f"version = '0.9.1'\napi \"{CORE}:$nets.version\""},
    "a script from afar": {"build.gradle": "apply from: 'https://builds.invalid/pins.gradle'"},
    "a loop": {"app/pom.xml": pom(dependency("${a}"), a="${a}")},
    "a growing loop": {"app/pom.xml": pom(dependency("${a}"), a="${a}${a}")},
    "a damaged file": {"app/pom.xml": "<project>"},
}


@pytest.mark.parametrize("name", BUILDS)
def test_the_release_is_read(tmp_path, name):
    assert list(spelled(tmp_path, BUILDS[name])) == [BETA7]


@pytest.mark.parametrize("name", SEVERAL)
def test_every_release_is_collected(tmp_path, name):
    assert sorted(spelled(tmp_path, SEVERAL[name])) == ["0.9.1", BETA7]


@pytest.mark.parametrize("name", UNPLACED)
def test_a_version_that_cannot_be_placed_leaves_no_evidence(tmp_path, name):
    assert spelled(tmp_path, {"pom.xml": pom(dependency("${v}"), name="top", v=BETA7)})
    assert spelled(tmp_path, UNPLACED[name]) == {}


def test_the_file_that_spells_a_release_is_named_from_the_model(tmp_path):
    found = spelled(tmp_path, SEVERAL["a profile"])
    assert found == {BETA7: "../../pom.xml", "0.9.1": "../pom.xml"}


def test_another_librarys_version_is_no_evidence(tmp_path):
    assert spelled(tmp_path, {"build.gradle": "v = '0.9.1'\napi \"io.jwt:jjwt:$v\""}) == {}


def test_the_search_ends_at_the_repository(tmp_path):
    assert spelled(tmp_path, {"pom.xml": pom(dependency(BETA7)), "app/.git/HEAD": ""}) == {}


def test_a_home_folder_is_no_project(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert spelled(tmp_path, {"pom.xml": pom(dependency(BETA7))}) == {}


def test_growing_entities_are_not_expanded(tmp_path):
    text = f'<!DOCTYPE p [<!ENTITY e0 "aaaaaaaaaa">{ENTITIES}]><p>{dependency("&e10;")}</p>'
    assert spelled(tmp_path, {"pom.xml": text}) == {}
