"""Follows the arrays of one run from their loaders to the networks, and the answers from there."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from dl4j_converters.formats.java.proposals_data import Data, Scaler, Stated, built, made, whole
from dl4j_converters.formats.java.proposals_paths import is_among, is_file, named
from dl4j_converters.formats.java.proposals_uses import (
    ANSWERING,
    DECISION,
    Answer,
    Names,
    Network,
    Use,
    alternatives,
    builder_of,
    class_names,
    decided,
    instances_in,
    is_made_up,
    is_searched,
    is_serializer,
    keeps_layout,
    split_files,
)
from dl4j_converters.formats.java.values import Call, Instance, Place, Run

_NETWORKS = ("MultiLayerNetwork", "ComputationGraph")
_RESTORING = {
    *(f"{name}.load" for name in _NETWORKS),
    *(f"ModelSerializer.restore{name}" for name in _NETWORKS),
    "ModelGuesser.loadModelGuess",
}
# These only look at their target and their arguments.
_LOOKING = {
    *("hasNext", "reset", "close", "shape", "size", "rank", "rows", "columns", "length"),
    *("numExamples", "numInputs", "numOutcomes", "inputColumns", "totalOutcomes", "batch"),
    *("numLabels", "getLabels", "getLabelNames", "getLabelsMaskArray", "getFeaturesMaskArray"),
    *("getDouble", "getFloat", "getInt", "toDoubleVector", "toFloatVector", "toDoubleMatrix"),
    *("toString", "shapeInfoToString", "println", "print", "printf", "format", "info", "debug"),
    *("getWidth", "getHeight", "getCurrentFile", "setListeners", "setCollectMetaData"),
    *("getExampleMetaData", "setLabelNames", "minNumber", "maxNumber", "meanNumber"),
}
_VIEWS = {"getFeatures", "getFeatureMatrix", "getImage"}
_SIDES = dict.fromkeys(("getTrain", "getFirst", "getLeft", "getKey"), 0)
_SIDES |= dict.fromkeys(("getTest", "getSecond", "getRight", "getValue"), 1)
_ARITHMETIC = {name + end for name in ("add", "sub", "mul", "div", "rsub") for end in ("", "i")}
_CLEANING = (".replace", ".toLowerCase", ".toUpperCase", ".substring")
_BEST = {"argMax", "iamax", "getPredictedClass", "IAMax", "IMax", "ArgMax"}
_REORDERING = {"sort", "reverse", "shuffle", "add", "remove", "set", "[]="}


class _Pair(NamedTuple):
    first: Any
    second: Any


def networks_of(run: Run) -> list[Network]:
    """The networks that a run makes or restores, each with its uses."""
    tracer = _Tracer()
    for call in run.calls:
        tracer.follow(call)
    for network in tracer.networks:
        network.is_lost |= run.refusal is not None
    return tracer.networks


class _Tracer:
    def __init__(self) -> None:
        self.networks: list[Network] = []
        self._things: dict[Instance, Any] = {}
        self._passed_on: set[Instance] = set()
        # The arrays that each one may share its numbers with.
        self._sharing: dict[Data, list[Data]] = {}
        # The files and streams that the program wrote its own pictures to.
        self._drawn: list[Any] = []
        # The last answer whose numbers the program took out.
        self._read: Use | None = None

    def follow(self, call: Call) -> None:
        target = self._thing(call.target)
        # A program may restore its network if it was saved, and else train one.
        networks = [each for each in self._within(call.target) if isinstance(each, Network)]
        if networks and not isinstance(call.target, list):
            result = self._on_network(networks, call)
        elif isinstance(target, Scaler):
            result = self._on_scaler(target, call)
        elif isinstance(target, Data):
            result = self._on_data(target, call)
        else:
            result = self._on_other(call)
        if not networks:
            self._passed_on.update(instances_in(call.arguments))
        if result is None or not isinstance(call.result, Instance):
            return
        self._things[call.result] = result
        if isinstance(result, Data) and result is not target and call.target != "DataSet":
            result.conditions = call.conditions
        if escaped := call.result.escaped:
            self._spoil(result, escaped)

    def _thing(self, value: Any) -> Any:
        """What the value stands for, if that is certain."""
        found = [each and self._things.get(each) for each in alternatives(value)]
        return found[0] if found and all(each == found[0] for each in found) else None

    def _within(self, value: Any) -> list[Any]:
        return [self._things[each] for each in instances_in(value) if each in self._things]

    def _data(self, value: Any, place: Place) -> Data:
        if isinstance(thing := self._thing(value), Data):
            return thing
        calls = value.calls[:1] if isinstance(value, Instance) else []
        return Data(own_code=(getattr(value, "place", place), *(each.place for each in calls)))

    def _shared(self, data: Data, **changes: Any) -> Data:
        """A part of an array, or what is a view or a copy by release and data type."""
        other = replace(data, **changes)
        self._sharing[other] = [data]
        self._sharing.setdefault(data, []).append(other)
        return other

    def _spoil(self, thing: Any, place: Place) -> None:
        if isinstance(thing, Data):
            for each in (thing, *self._sharing.get(thing, ())):
                each.own_code = (*each.own_code[:4], place)
        elif isinstance(thing, Scaler):
            thing.changed = place
        elif isinstance(thing, Network):
            thing.is_lost = True
        elif isinstance(thing, Names):
            thing.is_ordered = False

    def _unknown(self, call: Call) -> Data | None:
        """Any call that is not known may change what it gets, and may return a view of it."""
        if call.name in _LOOKING:
            return None
        things = self._within([call.target, *call.arguments])
        for each in things:
            if isinstance(each, Data | Scaler):
                self._spoil(each, call.place)
        return next((replace(each) for each in things if isinstance(each, Data)), None)

    def _on_network(self, networks: list[Network], call: Call) -> Any:
        for network in networks:
            if call.name == "save" and call.arguments:
                network.saved_to.append(named(call.arguments[0], call.place, True))
            network.clears_state |= call.name == "rnnClearPreviousState"
        if call.name == "clone":
            return networks[0]
        if call.name not in (*ANSWERING, "fit", "doEvaluation") and "evaluate" not in call.name:
            return None
        given = [each for each in call.arguments if not isinstance(each, bool)]
        if not given or (is_made_up(given[0]) and given[0] not in self._passed_on):
            return None
        data = self._data(given[0], call.place).as_now()
        # What was done under a condition is certain only for a use under the same one.
        for condition, place in data.scaled_under:
            if condition not in call.conditions:
                data = data.changed_at(place)
        if call.name in ANSWERING and any(self._within(each) for each in given[1:]):
            data = data.changed_at(call.place)
        is_restored = any(each.restored_from for each in networks)
        use = Use(call.name, call.place, data, call.conditions, is_restored)
        if call.name == "fit" and not call.conditions and len(given) == 2 and whole(given[1]):
            use.settings.append(("epochs", Stated(whole(given[1]), call.place)))
        for network in networks:
            network.uses.append(use)
        return Answer(use, call.name == "predict") if call.name in ANSWERING else None

    def _on_scaler(self, scaler: Scaler, call: Call) -> Any:
        first = call.arguments[0] if call.arguments else None
        thing = self._thing(first)
        if call.name in ("transform", "preProcess") and isinstance(thing, Data):
            # An iterator reads its batches anew, without what was done to them.
            for each in [thing] if thing.is_iterator else self._sharing.get(thing, ()):
                each.own_code = (*each.own_code[:4], call.place)
            self._change(thing, call)
            thing.scalers += (replace(scaler),)
        elif call.name == "revertLabels" and isinstance(thing, Answer):
            thing.use.reverted = call.place
            if call.conditions != thing.use.conditions:
                thing.use.data = thing.use.data.changed_at(call.place)
        elif call.name == "fit":
            if scaler.kind not in ("image", "vgg16"):
                scaler.fitted_on, scaler.files = self._data(first, call.place).as_now(), []
                scaler.fitted_at = call.place
                scaler.changed = call.place if call.doubt else scaler.changed
        elif call.name == "fitLabel" and isinstance(first, bool) and not call.doubt:
            scaler.fits_labels = first
        elif call.name.startswith(("transform", "preProcess", "revert")):
            for each in self._within(call.arguments):
                self._spoil(each, call.place)
                if isinstance(each, Answer):
                    each.use.data = each.use.data.changed_at(call.place)
        elif not call.name.startswith(("get", "is", "save", "toString")):
            scaler.changed = call.place
        return None

    @staticmethod
    def _change(data: Data, call: Call) -> None:
        further = (each for each in call.conditions if each not in data.conditions)
        data.scaled_under += tuple((each, call.place) for each in further)

    def _on_data(self, data: Data, call: Call) -> Any:
        name, given, at = call.name, call.arguments, call.place
        if name == "initialize" and given:
            data.files = () if call.doubt else split_files(given[-1] or given[0])
            return self._unknown(call) if any(given[1:]) else None
        if name == "setPreProcessor" and isinstance(scaler := self._thing(given[0]), Scaler):
            self._change(data, call)
            data.preprocessor = scaler
            return None
        if name in ("asMatrix", "asRowVector", "asImageMatrix") and len(given) == 1:
            if isinstance(image := self._thing(given[0]), Data):
                own_code = data.own_code + image.own_code
                return replace(data, settings=data.settings | image.settings, own_code=own_code)
            is_read = is_file(given[0]) and not is_among(given[0], self._drawn, at)
            return replace(data) if is_read else data.changed_at(at)
        if name == "loadSingleSentence":
            # The program may have cleaned the text itself.
            is_made = isinstance(given[0], Instance) and given[0].kind.startswith(_CLEANING)
            return data.changed_at(at) if is_made else data.as_now()
        if name == "next" and data.is_iterator:
            is_first = not (data.has_started or call.doubt or given)
            batch, data.has_started = data.as_now(), True
            batch.rows = data.value("batch_size") if is_first else None
            batch.is_part = True
            return batch
        if name == "reset":
            data.has_started = data.has_started and bool(call.doubt)
        if name == "getLabels" and data.has_folder_labels and data.files and not data.is_part:
            return Names(data.files[0], True)
        if name == "shuffle":
            return None
        if name in _VIEWS or (name == "reshape" and keeps_layout(data, given)):
            return data
        if name == "getRow" and data.value("loader") == "table":
            return self._shared(data, files=())
        if name == "splitTestAndTrain":
            return _Pair(*(self._shared(data, files=(), rows=None) for _ in range(2)))
        if name == "castTo" and getattr(given[0], "name", "") in ("FLOAT", "DOUBLE"):
            return self._shared(data)
        if name in ("dup", "copy"):
            return replace(data)
        return self._unknown(call)

    def _on_other(self, call: Call) -> Any:
        given, at = call.arguments, call.place
        owner = call.target if isinstance(call.target, str) else ""
        kind = owner if call.name == "new" else f"{owner}.{call.name}"
        first = self._thing(given[0]) if given else None
        if isinstance(pair := self._thing(call.target), _Pair) and call.name in _SIDES:
            return pair[_SIDES[call.name]]
        if kind.removesuffix("AndNormalizer") in _RESTORING and kind not in _RESTORING:
            file = named(given[0], at, True)
            self.networks.append(Network(at, file))
            return _Pair(self.networks[-1], Scaler("", at, files=[file]))
        if kind.startswith("ParallelInference"):
            self._spoil(first, at)
        if given and (kind in _RESTORING or kind in _NETWORKS):
            network = Network(at)
            if kind in _RESTORING:
                network.restored_from = named(given[0], at, True)
            else:
                network.builder = builder_of(given[0])
            self.networks.append(network)
            return network
        if kind == "ModelSerializer.writeModel" and len(given) > 1:
            file = named(given[1], at, True)
            for each in self._within([given[0], given[-1]]):
                if isinstance(each, Network | Scaler):
                    (each.files if isinstance(each, Scaler) else each.saved_to).append(file)
            return None
        if kind == "ModelSerializer.addNormalizerToModel" or is_serializer(call, "write"):
            path, value = given[:2] if owner else given[::-1]
            if isinstance(scaler := self._thing(value), Scaler):
                scaler.files.append(named(path, at, True))
            return None
        if kind.startswith("ModelSerializer.restoreNormalizer") or is_serializer(call, "restore"):
            return Scaler("", at, files=[named(given[0], at, True)])
        if given and (kind == "ImageIO.write" or call.name == "imwrite"):
            self._drawn.append(given[-1 if owner == "ImageIO" else 0])
        if kind == "ImageIO.read" and given and not is_among(given[0], self._drawn, at):
            return Data().stating(at, image_overload="buffered_image")
        if kind in ("DataSet", "AsyncDataSetIterator") and isinstance(first, Data):
            return first
        if call.name == "new" and (thing := made(kind, call, self._data)):
            return thing
        if isinstance(call.target, Instance) and "Iterator.Builder" in call.target.kind:
            return self._on_builder(call)
        if kind.endswith("Iterator.Builder"):
            return None
        changed = self._unknown(call)
        return self._on_names(kind, call) or self._on_answer(call) or changed

    def _on_builder(self, call: Call) -> Data | None:
        builder = call.result.built_from() if isinstance(call.result, Instance) else None
        if not builder or not (data := built(builder, self._data)):
            return None
        for each in builder.calls:
            if each.name == "preProcessor":
                scaler = self._thing(each.arguments[0])
                is_known = isinstance(scaler, Scaler)
                data = (
                    replace(data, preprocessor=scaler) if is_known else data.changed_at(each.place)
                )
        return data

    def _on_names(self, kind: str, call: Call) -> Names | None:
        first = call.arguments[0] if call.arguments else None
        if kind in ("Files.readAllLines", "FileUtils.readLines"):
            return Names(named(first, call.place), True)
        if kind == ".list" and first is None and is_file(call.target):
            return Names(named(call.target, call.place), False)
        names = self._thing(call.target) or self._thing(first)
        if not isinstance(names, Names):
            return None
        if call.name in _REORDERING:
            is_sorted = call.name == "sort" and len(call.arguments) == 1 and not call.doubt
            # The folders of classes are sorted, and the lines of a file are not.
            names.is_ordered = is_sorted and isinstance(call.target, str)
            names.is_sorted = True
        return names if call.name in ("asList", "toArray") or kind == "ArrayList" else None

    def _on_index(self, names: Any, index: Any, at: Place) -> None:
        answer = self._thing(index)
        if names is False:
            return
        if isinstance(answer, Answer) and answer.is_class and not answer.use.is_rewritten:
            answer.use.settings += [("labels", Stated(names, at)), *answer.rule]
            return
        uses = [each.use for each in self._within(index) if isinstance(each, Answer)]
        if names and self._read and is_searched(index):
            uses.append(self._read)
        for use in uses:
            use.settings.append(("labels", Stated(None, at)))
            use.chosen = at if names else use.chosen

    def _on_answer(self, call: Call) -> Answer | None:
        given, at = call.arguments, call.place
        target = self._thing(call.target)
        if call.target == DECISION:
            return decided(self._thing(given[0]), call)
        if call.name in ("[]", "get") and given and not isinstance(target, Answer):
            self._on_index(class_names(target or call.target), given[0], at)
            return None
        within = (each for each in self._within([call.target, *given]) if isinstance(each, Answer))
        if not (answer := next(within, None)):
            return None
        if call.name.endswith(("Double", "Float", "Vector", "Matrix")):
            self._read = answer.use
        answer.use.is_evaluated |= call.name.startswith("eval")
        answer.use.is_rewritten |= target == answer and call.name in ("[]=", "putScalar", "put")
        if call.name in ("getPredictedObjects", "nms"):
            keys = {"nms": ["overlap"]}.get(call.name, ["threshold", "overlap"][: len(given) // 2])
            # An overlap of 0 leaves the thinning to this call.
            none = [each for each in answer.use.settings if each[0] == "overlap"]
            if call.name == "nms" and [each.value for _, each in none] == [0]:
                answer.use.settings.remove(none[0])
            for key, value in zip(keys, given[-len(keys) :], strict=True):
                is_sure = call.name != "nms" or call.conditions == answer.use.conditions
                is_known = isinstance(value, int | float) and is_sure
                number = float(f"{value:.7g}") if is_known else None
                answer.use.settings.append((key, Stated(number, at)))
        elif call.name in _ARITHMETIC and isinstance(target, Answer):
            answer.use.computed = at
            return Answer(answer.use)
        return Answer(
            answer.use, answer.is_class or bool({call.name, str(call.target)} & _BEST), answer.rule
        )
