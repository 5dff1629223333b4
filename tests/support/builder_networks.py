"""Seeded random programs that build a list or a graph with DL4J's builders."""

import math
from dataclasses import dataclass, replace

from builder_programs import Program
from builder_settings import activation, has_data_types, large, network_settings, shared_settings

_LOSSES = {
    "MCXENT": "SOFTMAX",
    "NEGATIVELOGLIKELIHOOD": "SOFTMAX",
    "XENT": "SIGMOID",
    "MSE": "IDENTITY",
    "L2": "TANH",
    "MEAN_ABSOLUTE_ERROR": "IDENTITY",
}


@dataclass(frozen=True)
class Flow:
    """What passes between two layers. An image's `size` is its number of channels."""

    kind: str
    size: int
    area: tuple[int, ...] = ()


def random_program(release, seed):
    """The name of a Java class, and its source."""
    name = "Net" + "".join(c for c in release if c.isalnum()) + f"_{seed}"
    p = Program(name, release)
    return name, _Writer(p).write()


class _Writer:
    def __init__(self, p):
        self.p = p
        kind = p.pick("vector", "image", "sequence")
        area = (p.random.randint(9, 12), p.random.randint(13, 15)) if kind == "image" else ()
        self.input = self.flow = Flow(kind, p.random.randint(1 if area else 2, 4), area)
        self.is_typed = kind == "image" or p.chance(0.5)
        self.mode = p.pick(None, None, "Same", "Truncate") if kind == "image" else None

    def write(self):
        p = self.p
        settings = network_settings(p)
        if self.mode:
            settings.append(f"convolutionMode(ConvolutionMode.{self.mode})")
        start = p.chain(
            "NeuralNetConfiguration.Builder", "new NeuralNetConfiguration.Builder()", settings
        )
        if p.chance(0.6):
            kind, builder = "MultiLayerConfiguration", "NeuralNetConfiguration.ListBuilder"
            start, calls = f"{start}.list()", self.list_calls()
        else:
            kind = "ComputationGraphConfiguration"
            builder = f"{kind}.GraphBuilder"
            start, calls = f"{start}.graphBuilder()", self.graph_calls()
        if self.flow.kind == "sequence" and p.chance(0.4):
            lengths = f"tBPTTForwardLength({p.whole(3)}).tBPTTBackwardLength(3)"
            calls.append(f"backpropType(BackpropType.TruncatedBPTT).{lengths}")
        if not has_data_types(p) and p.chance(0.6):
            calls.append("pretrain(false).backprop(true)")
        return p.source(kind, f"{p.chain(builder, start, calls)}.build()")

    def list_calls(self):
        p, calls, index = self.p, [], 0
        numbered = p.release < "1" or p.chance(0.6)
        for _ in range(p.random.randint(1, 4)):
            calls.append(f"layer({f'{index}, ' * numbered}{p.layer(self.hidden)})")
            index += 1
        if self.flow.kind == "vector" and p.chance(0.3):
            size, count = self.flow.size, p.random.randint(1, 3)
            layer = f"new DenseLayer.Builder().nIn({size} + i).nOut({size} + i + 1).build()"
            head = f"for (int i = 0; i < {p.whole(count)}; i++)"
            calls.append((head, f"layer({f'{index} + i, ' * numbered}{layer})"))
            index, self.flow = index + count, Flow("vector", size + count)
        calls.append(f"layer({f'{index}, ' * numbered}{p.layer(self.output)})")
        return [*calls, f"setInputType({self.input_type()})"] if self.is_typed else calls

    def graph_calls(self):
        p, last, outputs = self.p, "in", []
        inputs, calls = ["in"], []

        def add(make, source):
            name = p.fresh(p.pick("z", "hidden", "a"))
            calls.append(f'addLayer("{name}", {p.layer(make)}, "{source}")')
            return name

        def join(vertex, *sources):
            name = p.fresh("vertex")
            listed = ", ".join(f'"{source}"' for source in sources)
            calls.append(f'addVertex("{name}", new {vertex}, {listed})')
            return name

        if self.flow.kind != "image" and p.chance(0.3):
            inputs.append("other")
            last = join("MergeVertex()", *inputs)
            self.flow = replace(self.flow, size=self.flow.size * 2)
        for _ in range(p.random.randint(1, 3)):
            last = add(self.hidden, last)
            way = p.pick("merge", "sum", "scale", "subset", "head", "last", "plain")
            before = self.flow
            if way in ("merge", "sum"):
                branch = add(self.same_shape, last)
                if way == "sum":
                    last = join("ElementWiseVertex(ElementWiseVertex.Op.Add)", last, branch)
                    continue
                self.flow = replace(before, size=before.size * 2)
                if p.chance(0.5):
                    last = join("MergeVertex()", branch, last)
                else:
                    last = add(self.hidden, f'{branch}", "{last}')
            elif way == "scale" and p.release >= "0.8":
                last = join(f"ScaleVertex({large(p)})", last)
            elif way == "subset" and before.kind == "vector" and before.size > 2:
                last = join(f"SubsetVertex(1, {before.size - 1})", last)
                self.flow = replace(before, size=before.size - 1)
            elif way == "head":
                outputs.append(add(self.output, last))
                self.flow = before
            elif way == "last" and before.kind == "sequence":
                last = join('LastTimeStepVertex("in")', last)
                self.flow = Flow("vector", before.size)
        outputs.append(add(self.output, last))
        calls.insert(0, f"addInputs({_quoted(inputs)})")
        calls.append(f"setOutputs({_quoted(outputs)})")
        if self.is_typed:
            types = ", ".join(self.input_type() for _ in inputs)
            calls.insert(p.pick(1, len(calls)), f"setInputTypes({types})")
        return calls

    def input_type(self):
        p, flow = self.p, self.input
        name = {"vector": "feedForward", "sequence": "recurrent"}.get(flow.kind)
        sizes = ", ".join(p.whole(size) for size in (*flow.area, flow.size))
        return f"InputType.{name or p.pick('convolutional', 'convolutionalFlat')}({sizes})"

    def built(self, start, calls, result, takes=None, settings=True):
        """A layer that gives `result`. `takes` is its nIn, which an input type makes optional."""
        p = self.p
        calls = [*(shared_settings(p, 0.25) if settings else []), *calls]
        if takes and (not self.is_typed or p.chance(0.3)):
            calls.append(f"nIn({p.whole(takes)})")
        if p.chance(0.15):
            calls.append(f'name("{p.fresh("name")}")')
        self.flow = result
        # It returns a base class of the builder, which lacks the other methods.
        calls.sort(key=lambda call: call.startswith("weightDecay"))
        return ".".join([f"new {start}", *calls, "build()"])

    def sized(self, start, kind, calls=(), size=None):
        size = size or self.p.random.randint(2, 7)
        calls = [f"nOut({self.p.whole(size)})", *calls]
        takes = self.flow.size * math.prod(self.flow.area)
        return self.built(start, calls, Flow(kind, size), takes)

    def same_shape(self):
        flow = self.flow
        if flow.kind == "image":
            calls = [f"nOut({flow.size})"]
            return self.built("ConvolutionLayer.Builder(1, 1)", calls, flow, flow.size)
        name = "DenseLayer" if flow.kind == "vector" else "GravesLSTM"
        return self.sized(f"{name}.Builder()", flow.kind, size=flow.size)

    def hidden(self):
        p, flow = self.p, self.flow
        is_first = flow is self.input
        if not is_first and p.chance(0.12):
            return self.built("ActivationLayer.Builder()", [activation(p)], flow, settings=False)
        if not is_first and self.is_typed and flow.kind != "sequence" and p.chance(0.2):
            if p.chance(0.3):
                return self.built(f"DropoutLayer.Builder({large(p)})", [], flow, settings=False)
            calls = [f"{name}({large(p)})" for name in ("decay", "gamma") if p.chance(0.3)]
            return self.built("BatchNormalization.Builder()", calls, flow, settings=p.chance(0.3))
        if not is_first and flow.kind != "vector" and p.release >= "0.8" and p.chance(0.15):
            start = f"GlobalPoolingLayer.Builder({p.pick('', 'PoolingType.AVG')})"
            return self.built(start, [], Flow("vector", flow.size), settings=False)
        if flow.kind == "image" and min(flow.area) >= 3 and (is_first or p.chance(0.8)):
            return self.windowed(is_first or p.chance(0.4))
        if flow.kind == "sequence":
            return self.recurrent()
        calls = ["hasBias(false)"] if p.release >= "1" and p.chance(0.1) else []
        return self.sized("DenseLayer.Builder()", "vector", calls)

    def recurrent(self):
        p, names = self.p, ["GravesLSTM", "GravesBidirectionalLSTM"]
        names += ["LSTM"] * 2 * (p.release >= "0.9") + ["SimpleRnn"] * (p.release >= "1")
        name, calls = p.pick(*names), []
        has_gates = name != "SimpleRnn" and p.release >= "0.8"
        if has_gates and p.chance(0.3):
            calls.append(f"forgetGateBiasInit({large(p)})")
        if has_gates and p.chance(0.2):
            calls.append("gateActivationFunction(Activation.HARDSIGMOID)")
        layer = self.sized(f"{name}.Builder()", "sequence", calls)
        if p.release < "1" or name == "GravesBidirectionalLSTM" or p.chance(0.65):
            return layer
        if p.chance(0.4):
            self.flow = replace(self.flow, kind="vector")
            return f"new LastTimeStep({layer})"
        if p.chance(0.5):
            return f"new Bidirectional(Bidirectional.Mode.ADD, {layer})"
        self.flow = replace(self.flow, size=self.flow.size * 2)
        return f"new Bidirectional({layer})"

    def windowed(self, convolves):
        p, flow, mode = self.p, self.flow, self.mode
        kernel = (p.pick(2, 3), p.pick(1, 2, 3))
        stride, padding, calls = (1, 1) if convolves else (2, 2), (0, 0), []
        if p.chance(0.6):
            stride = (p.pick(1, 2), p.pick(1, 2))
            calls.append(f"stride({p.whole(stride[0])}, {stride[1]})")
        if p.chance(0.2):
            mode = p.pick("Same", "Truncate")
            calls.append(f"convolutionMode(ConvolutionMode.{mode})")
        if mode != "Same" and p.chance(0.3):
            padding = (1, 0)
            calls.append(p.pick("padding(1, 0)", "padding(new int[] {1, 0})"))
        area = tuple(
            -(-size // step) if mode == "Same" else (size + 2 * pad - width) // step + 1
            for size, width, step, pad in zip(flow.area, kernel, stride, padding, strict=True)
        )
        arguments = f"{p.whole(kernel[0])}, {kernel[1]}"
        if not convolves:
            kind = p.pick("", *(f"SubsamplingLayer.PoolingType.{n}" for n in ("MAX", "AVG")))
            start, calls = f"SubsamplingLayer.Builder({kind})", [f"kernelSize({arguments})", *calls]
            return self.built(start, calls, replace(flow, area=area), settings=False)
        if p.chance(0.3):
            arguments, calls = "", [f"kernelSize({arguments})", *calls]
        size = p.random.randint(2, 5)
        start, result = f"ConvolutionLayer.Builder({arguments})", Flow("image", size, area)
        return self.built(start, [*calls, f"nOut({p.whole(size)})"], result, flow.size)

    def output(self):
        p = self.p
        name = p.pick(*_LOSSES)
        loss = f"{p.pick('LossFunctions.', '')}LossFunction.{name}"
        calls = [activation(p, _LOSSES[name])]
        if name == "MCXENT" and p.chance(0.4):
            loss = p.pick("", "new LossMCXENT()")
        elif p.chance(0.25):
            loss, calls = "", [*calls, f"lossFunction({loss})"]
        elif name == "MSE" and p.chance(0.4):
            calls = []
        kind = "sequence" if self.flow.kind == "sequence" else "vector"
        start = f"{'Rnn' * (kind == 'sequence')}OutputLayer.Builder({loss})"
        return self.sized(start, kind, calls)


def _quoted(names):
    return ", ".join(f'"{name}"' for name in names)
