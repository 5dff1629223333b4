"""The Java around a random builder chain: the many ways in which people write the same values."""

import random

_CONF = "org.deeplearning4j.nn.conf"
_IMPORTS = [
    "java.util.*",
    *(f"{_CONF}.{name}*" for name in ("", "layers.", "graph.", "graph.rnn.", "distribution.")),
    f"{_CONF}.preprocessor.*",
    f"{_CONF}.inputs.InputType",
    "org.deeplearning4j.nn.api.OptimizationAlgorithm",
    "org.deeplearning4j.nn.weights.WeightInit",
    "org.nd4j.linalg.activations.Activation",
    "org.nd4j.linalg.activations.impl.*",
    "org.nd4j.linalg.lossfunctions.LossFunctions",
    "org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction",
    "org.nd4j.linalg.lossfunctions.impl.*",
]
_IMPORTS_OF_1_0 = [
    *(f"{_CONF}.{name}.*" for name in ("dropout", "constraint", "weightnoise", "layers.recurrent")),
    "org.nd4j.linalg.schedule.*",
]


class Program:
    """A class whose static `configuration()` returns what a builder built."""

    def __init__(self, name, release):
        self.name, self.release = name, release
        self.random = random.Random(name)
        self.members, self.shared, self.statements = [], [], []
        # The parameters of the method that is being written, each with its caller's argument.
        self.parameters = {}
        self.in_helper = False
        self.count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def whole(self, value):
        other = self.random.randint(2, 5)
        spellings = [
            f"{value + other} - {other}",
            f"{value * other + other - 1} / {other}",
            f"(int) {value}.75",
            f"Math.max({value}, {value - other})",
            f"{value + other * (value + 1)} % {value + 1}",
            f"({other} > 1 ? {value} : {value + 1})",
        ]
        return self.value("int", self.pick(*spellings) if self.chance(0.15) else str(value))

    def real(self, value):
        spellings = [f"{value}f", f"{value:e}", f"{value * 2} / 2", f"{value}d + 1 / 2"]
        return self.value("double", self.pick(*spellings) if self.chance(0.2) else str(value))

    def value(self, kind, text):
        """The expression itself, or a local, constant, parameter or call that stands for it."""
        if self.chance(0.6):
            return text
        name = self.fresh("value")
        way = self.pick("local", "local", "constant", "shared", "parameter", "method", "array")
        if way == "constant":
            self.members.append(f"private static final {kind} {name.upper()} = {text};")
            return name.upper()
        if way == "shared":
            self.shared.append(f"static {self.pick('final ', '')}{kind} {name} = {text};")
            return f"{self.name}Settings.{name}"
        if way == "method":
            self.members.append(f"static {kind} {name}() {{ return {text}; }}")
            return f"{name}()"
        if way == "parameter" or self.in_helper:
            self.parameters[f"{kind} {name}"] = text
            return name
        if way == "array":
            self.statements.append(f"{kind}[] {name} = {{{text}}};")
            return f"{name}[{name}.length - 1]"
        self.statements.append(f"{kind} {name} = {text};")
        return name

    def layer(self, make):
        """The layer that `make` writes: in place, in a local, or in a helper method."""
        name, way = self.fresh("layer"), self.pick("helper", "local", *["inline"] * 4)
        if way == "inline":
            return make()
        if way == "local":
            self.statements.append(f"Layer {name} = {make()};")
            return name
        outer, self.parameters, self.in_helper = self.parameters, {}, True
        body = make()
        own, self.parameters, self.in_helper = self.parameters, outer, False
        self.members.append(f"private static Layer {name}({', '.join(own)}) {{ return {body}; }}")
        return f"{name}({', '.join(own.values())})"

    def chain(self, kind, start, calls):
        """One expression, or statements on a variable. A call may be `(loop's head, call)`."""
        if all(isinstance(call, str) for call in calls) and self.chance(0.6):
            return "\n            .".join([start, *calls])
        name = self.fresh("builder")
        self.statements.append(f"{kind} {name} = {start};")
        for call in calls:
            if isinstance(call, tuple):
                self.statements.append(f"{call[0]} {{ {name}.{call[1]}; }}")
            elif self.chance(0.1):
                flag = self.value("boolean", "false")
                self.statements.append(f"if ({flag}) {name} = null; else {name}.{call};")
            else:
                self.statements.append(f"{name}.{call};")
        return name

    def source(self, kind, result):
        imports = list(_IMPORTS)
        if self.release >= "0.9":
            imports.append("org.nd4j.linalg.learning.config.*")
        if self.release >= "1":
            imports += _IMPORTS_OF_1_0
        arguments = ", ".join(self.parameters.values())
        lines = [
            *(f"import {name};" for name in imports),
            f"public class {self.name} {{",
            *(f"    {member}" for member in self.members),
            f"    static {kind} create({', '.join(self.parameters)}) {{",
            *(f"        {statement}" for statement in self.statements),
            f"        return {result};",
            "    }",
            f"    public static {kind} configuration() {{ return create({arguments}); }}",
            "    public static void main(String[] args) { configuration(); }",
            "}",
            f"class {self.name}Settings {{",
            *(f"    {member}" for member in self.shared),
            "}",
        ]
        return "\n".join(lines) + "\n"
