"""Values that change out of plain sight are followed or refused, never read as first written."""

import pytest

from dl4j_converters.errors import ChoiceError, UnsupportedError
from dl4j_converters.formats.table import read_model
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.options import Options

SOURCE = """import org.deeplearning4j.nn.conf.*;
class Net { %s
  static void build(int size) {
    new NeuralNetConfiguration.Builder().list()
      .layer(0, new OutputLayer.Builder().nIn(3).nOut(size).build()).build();
  }
  public static void main(String[] args) { %s }
}"""
OPEN = {
    "next turn": ("static int n = 4; static void up() { n++; }", "while (x()) { build(n); up(); }"),
    "next turn's array": ("", "int[] n = {4}; while (x()) { build(n[0]); n[0]++; }"),
    "later listener": (
        "static int n = 4;",
        "new JButton().addActionListener(e -> build(n));"
        "new JSlider().addChangeListener(e -> n = 7);",
    ),
    "result of a catch": (
        "static int n() { try { Lib.load(); return 4; } catch (Error e) { return 7; } }",
        "build(n());",
    ),
    "result after a catch": (
        "static int n() { try { Lib.load(); return 4; } catch (Error e) {} return 7; }",
        "build(n());",
    ),
    "missing argument": (
        "",
        "int n = 4; try { String s = args[0]; n = 7; } catch (Exception e) {} build(n);",
    ),
    "bound object": (
        "int n = 4;",
        "Net c = new Net(); new ObjectMapper().readerForUpdating(c).readValue(args[0]);build(c.n);",
    ),
    "type of the other side": (
        "static double f() { return 2; }",
        "build((int) ((true ? 7 : f()) / 2 * 2));",
    ),
    "boxed numbers": ("", "Integer a = 500, b = 500; build(a == b ? 4 : 7);"),
    "injected object": (
        "void make(int n) { build(n); } @Autowired Net other; @Bean void go() { other.make(7); }",
        "new Net().make(4);",
    ),
    "class loaded by name": (
        "static int n = 4; static class Wide { static { Net.n = 7; } }",
        'Class.forName("Net$Wide"); build(n);',
    ),
    "reflection": ("static int n = 4;", 'Net.class.getField("n").setInt(null, 7); build(n);'),
}


@pytest.fixture
def read(tmp_path):
    def network(members, body, release="1.0.0-M2.1"):
        (tmp_path / "Net.java").write_text(SOURCE % (members, body))
        return read_model(tmp_path / "Net.java", Options(dl4j_version=release)).network

    return network


@pytest.mark.parametrize("case", OPEN)
def test_a_value_that_may_have_changed_is_asked_for(read, case):
    with pytest.raises(ChoiceError):
        read(*OPEN[case])


def test_a_constant_has_its_value_before_its_line_is_reached(read):
    members = "static int n = f(); static final int M = 6; static int f() { return M + 1; }"
    network = read(members, "build(n);")
    assert infer_types(network).known[network.outputs[0]].shape[-1] == 7


@pytest.mark.parametrize("call", ["Nd4j.setDataType", "DataTypeUtil.setDTypeForContext"])
def test_nd4js_data_type_decides_until_builders_have_their_own(read, call):
    setting = f"{call}(DataBuffer.Type.DOUBLE);"
    assert read("", f"{setting} build(4);", "0.9.1").dtype == "float64"
    assert read("", f"{setting} build(4);").dtype == "float32"
    assert read("", f"{call}(DataBuffer.Type.HALF); build(4);", "0.9.1").dtype == "float16"
    with pytest.raises(UnsupportedError, match="data type unclear"):
        read("", f"if (args.length > 0) {setting} build(4);", "0.9.1")


def test_a_chain_reaches_the_build_of_a_builders_subclass(tmp_path):
    members = """static class Wide extends OutputLayer.Builder {
        public OutputLayer build() { nOut(7); return super.build(); } }"""
    source = SOURCE.replace("OutputLayer.Builder", "Wide") % (members, "build(4);")
    (tmp_path / "Net.java").write_text(source)
    network = read_model(tmp_path / "Net.java", Options(dl4j_version="1.0.0-M2.1")).network
    assert infer_types(network).known[network.outputs[0]].shape[-1] == 7
