"""The evaluator of Java source. The numbers in EXPRESSIONS are those that `java` prints."""

# ruff: noqa: E501

import subprocess

import pytest

from dl4j_converters.errors import FileFormatError, ModelError, UnsupportedError
from dl4j_converters.formats.java.arithmetic import as_text
from dl4j_converters.formats.java.entries import builders, runs
from dl4j_converters.formats.java.project import Project
from dl4j_converters.formats.java.values import Constant, Instance, Unknown, as_unknown

NEW = "new NeuralNetConfiguration.Builder()"
EXPRESSIONS = {
    "-7 / 2": "-3",
    "-7 % 3": "-1",
    "7 / 2 * 2.0": "6.0",
    "-7.5 % 2": "-1.5",
    "1 / 0.0": "Infinity",
    "2147483647 + 1": "-2147483648",
    "2147483647L + 1": "2147483648",
    "0xFFFFFFFF + 010 + 0b11 + 1_000": "1010",
    "1 << 33": "2",
    "-8 >>> 28": "15",
    "-8L >> 1": "-4",
    "~5 ^ 3": "-7",
    "0.1f + 0.2f": "0.3",
    "0.1f + 0.2": "0.30000000149011613",
    "(double) 0.1f": "0.10000000149011612",
    "1e-4f * 3": "2.9999999E-4",
    "16777217 * 1f": "1.6777216E7",
    "(int) -3.9": "-3",
    "(int) 1e20": "2147483647",
    "(byte) 200": "-56",
    "(char) 97 + 1": "98",
    "(char) ('a' + 1)": "b",
    '1 + 2 + "a" + 1 + 2': "3a12",
    "\"\" + 'a' + 1.0 + true + null": "a1.0truenull",
    '"\\u0041\\101"': "AA",
    "1e7": "1.0E7",
    "0.001": "0.001",
    "0.0001": "1.0E-4",
    "true ? 1 : 2.0": "1.0",
    "Math.round(-2.5)": "-2",
    "Math.round(2.5f) / 2": "1",
    "Math.pow(2, 5)": "32.0",
    "Math.max(1, 2L)": "2",
    "Math.ceil(7 / 2)": "3.0",
    "Math.floorMod(-7, 3)": "2",
    "Math.abs(-2147483648)": "-2147483648",
    'String.format("%s_%02d", "a", 3)': "a_03",
    '"a,b,,".split(",").length': "2",
}


def main(body, members=""):
    return f"class Net {{ {members}\n public static void main(String[] args) {{\n{body}\n}} }}"


@pytest.fixture
def made(tmp_path):
    def make(source, values=None, line=None, encoding="utf-8", **others):
        for name, content in {"Net": source, **others}.items():
            (tmp_path / f"{name}.java").write_text(content, encoding=encoding)
        return builders(Project(tmp_path), tmp_path / "Net.java", values, line)

    return make


def given(found):
    """The arguments of the one builder's calls, with "?name" for an unknown one."""
    (builder,) = found
    values = [each for call in builder.calls for each in call.arguments]
    return [f"?{as_unknown(v).name}" if isinstance(v, Unknown | Instance) else v for v in values]


def test_arithmetic_is_javas(made):
    calls = "".join(f".x({each})" for each in EXPRESSIONS)
    results = map(as_text, given(made(main(f"{NEW}{calls};"))))
    assert dict(zip(EXPRESSIONS, results, strict=True)) == EXPRESSIONS


@pytest.mark.java
def test_the_expected_arithmetic_is_what_java_prints(tmp_path):
    file = tmp_path / "Net.java"
    file.write_text(main("".join(f"System.out.println({each});" for each in EXPRESSIONS)))
    printed = subprocess.run(["java", file], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == list(EXPRESSIONS.values())


@pytest.mark.parametrize(
    ("members", "body", "expected"),
    [
        ("", "int n = 7; n *= 0.5; n += n++;", 6),
        ("", "double n = 7; n /= 2;", 3.5),
        ("", "int n = 0; a: for (int i = 0; ; i++) for (int j : new int[]{1, 2}) { if (i == 3) break a; if (j == 1) continue; n += j; }", 6),
        ("", "int n = 1; switch (2) { case 1: n = 5; case 2: n += 2; case 3: n *= 3; break; default: n = 0; }", 9),
        ("static int f(int a) { return 1; } static int f(double a) { return 2; }", "int n = f(1L);", 2),
        ("static int f(int... a) { return a.length; }", "int n = f(4, 5, 6);", 3),
        ("static int f(int a) { return a < 2 ? 1 : a * f(a - 1); }", "int n = f(5);", 120),
        ("enum S { A(3), B(8); int w; S(int w) { this.w = w; } }", "int n = S.B.w + S.B.ordinal();", 9),
        ("record R(int a, int b) {}", "int n = new R(2, 5).b();", 5),
        ("static class A { int w = 3; } static class B extends A { int w = 8; }", "A a = new B(); int n = a.w;", 3),
        ("static int n = 1; static void set() { n = 4; }", "set();", 4),
        ("", "Map<Integer, Double> n = new HashMap<>() {{ put(0, 0.5); }}; n.put(9, .25);", {0: 0.5, 9: 0.25}),
        ("", "int[] n = new int[2], m = n; m[1] = 4;", [0, 4]),
        ("", "int n = 3; if (args.length > 0) n = 3; else if (args.length > 1) throw new E();", 3),
        ("", "int n = 3; if (args.length > 0) n = 4;", "?n"),
        ("", "int rows = data.size(), n = rows * 2;", "?rows"),
        ("", "int n = 0; while (data.hasNext()) n++;", "?n"),
        ("", "int n = 0; for (int i = 0; i < 2000000000; i++) n++;", "?n"),
        ("", "int n = 3; try { read(); } catch (Exception e) { n = 4; }", "?n"),
        ("static int n = 1;", "button.onClick(e -> n = 2);", "?n"),
        ("static int n = 1; @FXML void typed() { n = 2; }", "", "?n"),
        ("", "int n = 3; try { read(); n = 4; } catch (Exception e) { }", "?n"),
        ("", "int n = 3; try { read(); n = 4; } catch (Exception e) { return; }", 4),
        ("", 'int n = new String("a") == "a" ? 1 : 2;', 2),
        ("", "int n = 1; // \\u000a n = 6;\n", 6),
        ("static int n = 1; @FXML void typed() { ++n; }", "", "?n"),
        ("static int f(String a) { return 1; } static int f(Object a) { return 2; }", 'Object q = "a"; int n = f(q);', "?n"),
        ("@Parameter static int n = 1;", "", "?n"),
        ("static int n = 1; static void f() { try { return; } finally { n = 2; } }", "f();", "?n"),
        ("static int f(boolean b) { if (b) return 1; return 2; }", "int n = f(io.read());", "?b"),
        ("", "int[] a = {1, 2}; a[io.read()] = 5; int n = a[0];", "?n"),
        ("", 'int n = 2; if ("/TO/DO".startsWith("/TO")) throw new E();', 2),
    ],
)  # fmt: skip
def test_a_value_is_followed_or_unknown(made, members, body, expected):
    assert given(made(main(f"{body} {NEW}.x(n);", members))) == [expected]


def test_constants_come_from_other_files_and_static_imports(made):
    imports = "import static a.Sizes.*; import static org.nd4j.Activation.RELU;"
    sizes = "package a; public interface Sizes { int WIDE = 2 * Base.N; }"
    source = imports + main(f"{NEW}.x(WIDE, RELU);")
    found = made(source, Sizes=sizes, Base="package a; class Base { static int N = 7; }")
    assert given(found) == [14, Constant("Activation", "RELU")]


def test_callers_that_disagree_leave_a_parameter_open(made):
    members = f"static void make(int a, int b) {{ {NEW}.x(a, b); }}"
    source = main("make(1, 5);\nmake(2, 5);", members)
    assert given(made(source)) == ["?a", 5]
    assert made(source)[0].call_lines == (3, 4)
    assert given(made(source, {"a": 9})) == [9, 5]
    assert given(made(source, line=4)) == [2, 5]


def test_a_field_with_a_setter_is_unknown_where_no_program_is_in_sight(made):
    source = f"class Net {{ int a = 1, b = 2; void set(int v) {{ a = v; }} void f() {{ {NEW}.x(a, b); }} }}"
    assert given(made(source)) == ["?a", 2]


def test_a_stated_value_never_settles_two_things(made):
    loop = "for (int i = 0; i < depth; i++) { int size = io.read(); b.x(size); }"
    source = main(f"int depth = io.read(); var b = {NEW}; {loop}")
    assert made(source)[0].calls[0].doubt.name == "depth"
    assert given(made(source, {"depth": 2, "size": 5})) == ["?size#1", "?size#2"]
    assert given(made(source, {"depth": 2, "size#1": 5, "size#2": 6})) == [5, 6]
    with pytest.raises(ModelError, match="`depth` is of the type int"):
        made(source, {"depth": 2.5})


def test_a_size_that_is_read_twice_is_asked_for_once(made):
    source = main(f"var d = Data.load(); {NEW}.x(d.size(), d.size());")
    assert given(made(source)) == ["?d.size()"] * 2
    assert given(made(source, {"d.size()": 4})) == [4, 4]


def test_a_builder_that_leaves_the_project_is_marked(made):
    (builder,) = made(main(f"var b = {NEW};\nTuning.apply(b);"))
    assert builder.escaped.line == 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_charsets_and_a_syntax_error_elsewhere_do_no_harm(made, encoding):
    source = main(f"// Größe\n{NEW}.x(3);", "void broken() { int = ; }")
    assert given(made(source, encoding=encoding)) == [3]


def test_a_syntax_error_beside_the_builder_is_refused(made):
    with pytest.raises(FileFormatError, match="line 3: this is not valid Java"):
        made(main(f"int n = ;\n{NEW}.x(3);"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [("f(0);", "nested more than"), ("(" * 3000 + "1" + ")" * 3000, "deeply")],
    ids=["calls", "brackets"],
)
def test_depth_is_limited(made, body, cause):
    with pytest.raises(UnsupportedError, match=cause):
        made(main(f"int n = {body}; {NEW};", "static int f(int a) { return f(a + 1); }"))


def test_runs_list_the_calls_of_code_that_is_called(tmp_path):
    members = 'static void unused() { Store.load("old"); }'
    body = 'var net = Store.load("new"); for (String a : args) net.output(a); // Store.load("x")'
    (tmp_path / "Net.java").write_text(main(body, members))
    (run,) = runs(Project(tmp_path), [b".load("])
    calls = [(call.name, call.is_conditional) for call in run.calls if call.name != "[]"]
    # An open loop that feeds a network is followed for two turns.
    assert calls == [("load", False), ("output", True), ("output", True)]
    assert run.calls[0].arguments == ["new"]
