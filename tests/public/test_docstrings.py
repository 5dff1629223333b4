"""The docstrings cover what is public and no more, and their examples run."""

import doctest
import inspect
import pkgutil
import re
import shutil
from functools import cached_property, reduce

import pytest

import dl4j_import
import dl4j_import.testing
import dl4j_layers
from dl4j_converters.network import registry
from helpers import ROOT
from interface import UNPROMISED, is_ours, members, promised

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (dl4j_import, dl4j_import.testing, dl4j_layers)
    for name in module.__all__
}
CLASSES = [n for n, v in PUBLIC.items() if inspect.isclass(v) and n.startswith("dl4j_import.")]
# These are set on each instance, where the interface's list does not see them.
ON_INSTANCES = {"dl4j_import.Stepper": {"state"}}
SLOW = {"dl4j_import.migrate"}


def listed(text, section):
    """The names in one section of a Google-style docstring."""
    body = re.search(rf"^{section}:\n((?: .*\n)+)", f"{text or ''}\n", re.MULTILINE)
    return re.findall(r"^    \**(\w+): ", body[1], re.MULTILINE) if body else []


def own_text(value):
    """`inspect.getdoc` would take a base's docstring for a missing one."""
    return inspect.cleandoc(value.__doc__ or "")


def members_in(keys, name):
    found = (re.fullmatch(rf"{name}\.(\w+)", key) for key in keys)
    return {each[1] for each in found if each} - {"__init__"}


def documented_members(name):
    cls = PUBLIC[name]
    # The other bases for `register` refer to Vertex for what they share with it.
    shares = issubclass(cls, dl4j_import.Vertex.__base__)
    text = own_text(cls) + (f"\n\n{own_text(dl4j_import.Vertex)}" if shares else "")
    found = {each for part in text.split("\n\n") for each in listed(part, "Attributes")}
    if "also an attribute" in " ".join(text.split()):
        found.update(listed(text, "Args"))
    for key in members_in(dict(members(name, cls)), name):
        value = getattr(cls, key, None)
        if (callable(value) or isinstance(value, property | cached_property)) and value.__doc__:
            found.add(key)
    return found


def functions():
    yield from (name for name, value in PUBLIC.items() if not inspect.isclass(value))
    for name in CLASSES:
        for key in sorted(members_in(promised(), name)):
            if callable(getattr(PUBLIC[name], key, None)):
                yield f"{name}.{key}"


def named(name):
    return PUBLIC.get(name) or reduce(getattr, name.split(".")[1:], dl4j_import)


def arguments_of(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


@pytest.mark.parametrize("name", list(functions()))
def test_a_function_gives_its_arguments_and_result(name):
    function = named(name)
    text = own_text(function)
    assert text
    assert listed(text, "Args") == arguments_of(function)
    # GraphBuilder says once which of its methods return the builder.
    has_result = inspect.signature(function).return_annotation not in ("None", "Self")
    assert ("\nReturns:\n" in text) == has_result


@pytest.mark.parametrize("name", [n for n, value in PUBLIC.items() if inspect.isclass(value)])
def test_a_class_gives_its_arguments(name):
    cls = PUBLIC[name]
    text = own_text(cls)
    # A dataclass without a docstring is given its signature as one.
    assert text and not text.startswith(f"{cls.__name__}(")
    taken = arguments_of(cls.__init__) if is_ours(cls.__init__) else []
    wanted = [key for key in taken if key[0] != "_" and not UNPROMISED.match(f"{name}.{key}")]
    if name.startswith("dl4j_layers."):
        assert listed(text, "Args") == [each for each in wanted if each != "kwargs"]
    elif not issubclass(cls, Exception) or "__init__" in vars(cls):
        assert (listed(text, "Args") or listed(text, "Attributes"))[: len(wanted)] == wanted


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_documents_exactly_its_stable_members(name):
    stable = members_in(promised(), name) | ON_INSTANCES.get(name, set())
    assert documented_members(name) == stable


def test_the_reference_has_each_public_name_once():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    entries = [
        PUBLIC.get(path) or pkgutil.resolve_name(path)
        for path in re.findall(r"^::: (\S+)", text, re.M)
    ]
    assert sorted(entries, key=id) == sorted(PUBLIC.values(), key=id)


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.long] * (name in SLOW))
        for name in dict.fromkeys([*PUBLIC, *functions()])
        if ">>>" in own_text(named(name))
    ],
)
def test_examples(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))
    names = {"__name__": "__main__", "dl4j_import": dl4j_import, "dl4j_layers": dl4j_layers}
    examples = doctest.DocTestParser().get_doctest(own_text(named(name)), names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted and not failed
