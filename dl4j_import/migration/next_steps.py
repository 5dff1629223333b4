"""What a model's owner should do next. What is to be typed stands indented, as a paragraph."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from dl4j_converters.errors import remedy_of
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_converters.formats.java.format import JAVA
from dl4j_converters.shell import shell_word
from dl4j_import.api.data_way import data_files
from dl4j_import.api.settings import KEY_OF_NAME, as_flags
from dl4j_import.api.toml_text import quoted, toml_line
from dl4j_import.migration.corrections import Corrections
from dl4j_import.migration.data_steps import data_lines, why_not_ready
from dl4j_import.migration.flag_notes import flag_notes
from dl4j_import.migration.found import INSIDE
from dl4j_import.migration.job import Settings
from dl4j_import.migration.manifest import MigratedModel, rests_on_assumption
from dl4j_import.migration.one_model import lacks_comparison
from dl4j_import.migration.output_folder import PROPOSED
from dl4j_import.migration.questions import HOW_TO_ANSWER, question_lines
from dl4j_import.migration.readiness import ONLY_UNTRAINED
from dl4j_import.migration.step_commands import again, command, correct, paste, path_word, single
from dl4j_import.targets.table import MIGRATION_TARGETS

# By key, the lines for the corrections in which the user has something to fill in or confirm.
_TEMPLATES = {
    "release": '# release = "RELEASE"  # name the one that ran it, and remove the #',
    "weights": 'weights = "PATH"  # its parameter file, from the migrated folder',
    "normalizer": 'normalizer = "PATH"  # or a kind, in the words that --normalizer takes',
    "plugin": 'plugin = "PATH"  # a Python file that registers the classes',
    "helpers": "# helpers = false  # remove the # if it ran on a GPU or on ARM",
}
_RECORD = (
    "If the old program still runs, `dl4j-import record -o FOLDER -- java -jar APP.jar` records "
    "it. Migrate that folder to prove the model, and the way of its data, against the program."
)


def next_step(model: MigratedModel, settings: Settings) -> str:
    advise = {
        "converted": _converted,
        "untrained": _untrained,
        "undecided": _undecided,
        "refused": _refused,
        "mismatch": _mismatch,
    }
    if model.is_recorded:
        advise |= {"converted": _recorded, "mismatch": _recorded_mismatch}
    notes = [f"Note that {note}." for note in flag_notes(model, settings.corrections.path)]
    if model.status == "converted" and model.source_format == DL4J.name and not model.is_recorded:
        notes.insert(0, _RECORD)
    if not model.ready and any(row.get("key") for row in model.proposals):
        notes.insert(0, "\n\n".join(_proposed(settings)))
    return "\n\n".join([*advise[model.status](model, settings), *notes])


def _proposed(settings: Settings) -> Iterator[str]:
    path = settings.output / PROPOSED
    yield f"The Java source suggests settings for it. Read {path}, and if they are right, run:"
    yield again(replace(settings, corrections=Corrections(path, is_trusted=True)))


def _converted(model: MigratedModel, settings: Settings) -> Iterator[str]:
    lines, needs_dl4j = [], lacks_comparison(model) and not model.has_own_classes
    if needs_dl4j and not settings.dl4j:
        yield "Compare it with the real DL4J, which needs Java and Maven."
    elif needs_dl4j:
        yield "DL4J could not be run on it, for the reason given below."
        yield from _with_recorded_arrays(model, settings, "If that cannot be mended, compare it")
        yield "If it can, compare it again."
    elif lacks_comparison(model):
        yield (
            "DL4J needs your own Java classes to run it, and migrate does not have them. Compare "
            "it with this command, and keep what it prints as the proof. APP.jar stands for the "
            "jar or folder that holds the classes:"
        )
        flags = ["--dl4j", model.release or "", "--classpath", "APP.jar"]
        yield from single("verify", model, settings, *flags, *_exported(model, settings))
    elif model.not_compared:
        yield from _with_recorded_arrays(model, settings, "Compare it")
    elif rests_on_assumption(model):
        yield (
            "It agrees with a release that was assumed, which is no proof. State the release that "
            "your application used."
        )
    elif model.ready:
        yield "Read its warnings, then use it." if model.warnings else "None: it is ready to use."
    if needs_dl4j and model.release_source == "assumed":
        yield "Its release is assumed. State the one that your application used, to get a proof."
    if model.release_source == "assumed" and (needs_dl4j or model.comparisons):
        lines.append(_TEMPLATES["release"])
        needs_dl4j = not model.has_own_classes
    if not model.ready:
        yield from why_not_ready(model)
        lines += data_lines(model)
    # A correction has the model converted anew, and then its comparison is gone.
    compares = needs_dl4j or bool(model.comparisons)
    if lines:
        yield from correct(model, settings, lines, dl4j=compares)
    elif needs_dl4j:
        yield again(settings, dl4j=True)
    if model.ready:
        yield from _how_to_run(model, settings)


def _recorded(model: MigratedModel, settings: Settings) -> Iterator[str]:
    if model.not_compared:
        yield "For a proof, record a run in which the program calls `output` on real data, or run:"
        yield again(settings, dl4j=True)
    if model.ready:
        yield "Read its warnings, then use it." if model.warnings else "It is ready to use."
        yield from _how_to_run(model, settings)
        return
    if len(model.source_shapes) > 1:
        yield from why_not_ready(model)
        return
    yield (
        f"It is not ready for raw data: {model.not_ready}. Write `prepare` in predict.py of the "
        "project that `--format project` gives, and run pytest there. That test holds your code "
        "to the recorded arrays."
    )
    if lines := data_lines(model):
        yield "Or state how the program read its data: remove the # before each line that holds."
        yield from correct(model, settings, lines)


def _recorded_mismatch(model: MigratedModel, settings: Settings) -> Iterator[str]:
    if model.links["array_to_output"]["state"] == "proven" and not settings.dl4j:
        yield (
            "Its answers agree with the recording, but it does not train as your program did. "
            "Look for a listener or other code that changes the network between two steps."
        )
    else:
        yield "Do not use it. Check any correction that you have added against the recording."
    yield "This compares it with the real DL4J, and names the first place that differs:"
    steps = ["--train", "3"] if model.links["training"]["state"] == "failed" else []
    yield from single("verify", model, settings, "--dl4j", model.release or "", *steps)


def _how_to_run(model: MigratedModel, settings: Settings) -> Iterator[str]:
    if "project" in settings.formats:
        project = next(path for path in model.outputs if path.endswith(".project"))
        yield f"To run it on your data, and see {project}/README.md for the rest:"
        yield f"    python {shell_word(path_word(settings.output / project / 'predict.py'))} INPUT"
    elif model.is_recorded:
        yield "To get a program that runs it on your data:"
        yield again(replace(settings, formats=[*settings.formats, "project"]))
    elif not any(INSIDE in row["path"] for row in model.files):
        yield "To run it on your data, use this. `--format project` writes a program that you keep."
        words = [path_word(settings.folder / model.source), "INPUT"]
        yield command(
            settings, "predict", *words, "--corrections", path_word(settings.corrections.path)
        )


def _with_recorded_arrays(model: MigratedModel, settings: Settings, opening: str) -> Iterator[str]:
    yield (
        f"{opening} with arrays that the old program computed, and keep what this command prints "
        "as the proof. Save one batch of each input and output, and put their files in it:"
    )
    flags = []
    for number in range(1, len(model.source_shapes) + 1):
        flags += ["--input", f"INPUT{number}.npy"]
    for number in range(1, len(model.model_outputs) + 1):
        flags += ["--expected", f"OUTPUT{number}.npy"]
    yield from single("verify", model, settings, *flags, *_exported(model, settings))


def _exported(model: MigratedModel, settings: Settings) -> list[str]:
    """Names the first output that `verify` can run, if there is one."""
    kind = MIGRATION_TARGETS[settings.formats[0]]
    return ["--exported", path_word(settings.output / model.outputs[0])] if kind.opener else []


def _undecided(model: MigratedModel, settings: Settings) -> Iterator[str]:
    yield f"Its files leave open what it computes, so nothing was written. {HOW_TO_ANSWER}"
    yield from correct(model, settings, list(question_lines(model.choices)))


def _untrained(model: MigratedModel, settings: Settings) -> Iterator[str]:
    if model.source_format != JAVA.name:
        yield "Its weights are random. Train it, or name its parameter file if it has one."
        yield from correct(model, settings, [_weights(model)])
        return
    yield "Source holds no weights, so train it, with the project that `--format project` writes."
    with_project = replace(settings, formats=list(dict.fromkeys([*settings.formats, "project"])))
    if model.not_ready != ONLY_UNTRAINED and (lines := data_lines(model)):
        yield from why_not_ready(model)
        yield from correct(model, with_project, lines)
    elif "project" in settings.formats:
        project = next(path for path in model.outputs if path.endswith(".project"))
        yield f"    python {shell_word(path_word(settings.output / project / 'train.py'))} DATA"
    else:
        yield again(with_project)


def _mismatch(model: MigratedModel, settings: Settings) -> Iterator[str]:
    yield "Do not use it. This command looks for the first layer that differs:"
    flags = ["--dl4j", model.release or ""]
    if model.corrections.get("masks"):
        flags.append("--masks")
    yield from single("verify", model, settings, *flags)
    yield (
        "If it finds none, the fault is in the written file, so try another format. If another "
        "release trained the model, state that in the corrections. To compare it again:"
    )
    yield again(settings, dl4j=True)


def _refused(model: MigratedModel, settings: Settings) -> Iterator[str]:
    remedies = list(filter(None, map(remedy_of, model.errors)))
    actions, stated = {remedy.action for remedy in remedies}, model.corrections
    to_set = {remedy.option: remedy.value for remedy in remedies if remedy.action == "set"}
    to_omit = {KEY_OF_NAME.get(remedy.option) for remedy in remedies if remedy.action == "omit"}
    if "corrections" in to_set:
        code = " and ".join(
            filter(None, [stated.get("plugin"), dict(data_files(stated)).get("loader")])
        )
        yield f"Read {code}, and any other plugin in the corrections. To run them:"
        yield again(settings, trusting=True)
    elif keys := [f"`{key}`" for key in stated if key in to_omit]:
        yield f"Remove {' and '.join(keys)} from its entry in {settings.corrections.path}, and run:"
        yield again(settings)
    elif "edit" in actions:
        yield f"Mend its entry in {settings.corrections.path}, and run:"
        yield again(settings)
    elif model.is_kept:
        yield "The model converts, and your files are as you left them."
        yield from paste(model, settings, ["skip = true"], "To go on with yours, put")
        yield "To get new ones instead, move yours out of the output folder. Either way, run:"
        yield again(settings)
    elif "move_away" in actions:
        yield "Move what is in the way out of the output folder, and run:"
        yield again(settings)
    elif "free_memory" in actions:
        yield "Run this again with more free memory; the other models are not redone:"
        yield again(settings)
    elif "limits" in to_set:
        yield "If the file is sound, lift the limit:"
        yield again(settings, "--limit", f"{to_set['limits']}=inf")
    elif lines := _corrections_for(model, to_set):
        if "plugin" in lines and model.source_format == DL4J.name and "plugin" not in stated:
            name = re.sub(r"\W+", "_", model.source) + "_plugin.py"
            lines["plugin"] = f"plugin = {quoted(name)}"
            yield "Write a plugin for its unknown classes. This starts one, for you to fill in:"
            plugin = path_word(settings.folder / name)
            yield from single("inspect", model, settings, "--skeleton", plugin)
        elif "plugin" in lines and "plugin" in stated:
            del lines["plugin"]
            yield f"Add the classes that its error names to {stated['plugin']}."
        elif "plugin" in lines:
            yield 'Write a plugin for its unknown modules: see "Your own modules" in docs/bigdl.md.'
        every = [*lines.values(), *question_lines(model.choices)]
        if every:
            yield from correct(model, settings, every, trusting="plugin" in lines)
        else:
            yield again(settings)
    elif "format" in to_set:
        yield "migrate keeps only files that it has checked. To write this one unchecked:"
        target = MIGRATION_TARGETS[to_set["format"]]
        name = re.sub(r"\W+", "_", model.source) + target.suffix
        rounding = as_flags("dtype", stated.get("dtype")) if "dtype" in target.options else []
        yield from single("convert", model, settings, *rounding, "--no-check", "-o", name)
    else:
        yield from _without_remedy(model, settings, is_our_fault="report" in actions)


def _without_remedy(model: MigratedModel, settings: Settings, is_our_fault: bool) -> Iterator[str]:
    """What the user has written is the likeliest cause, and the one that they can mend."""
    stated = model.corrections
    plugins = [stated["plugin"]] if "plugin" in stated else []
    plugins += map(path_word, settings.plugins) if model.has_own_classes or not model.kind else []
    keys = [f"`{key}`" for key in stated if key != "plugin"]
    if model.outputs:
        yield "Use the formats that were written, or remove the cause given for the others."
    elif is_our_fault and not plugins:
        yield "This is a fault in dl4j-import. Please report it."
    elif not (plugins or keys):
        yield "Deal with the cause that its error names."
    if plugins:
        yield f"If the error is about a class of yours, finish or mend {' or '.join(plugins)}."
    if keys and not model.outputs:
        yield (
            f"Check {' and '.join(keys)} in its entry in {settings.corrections.path} against the "
            "error, since a value that does not fit the model can cause it."
        )
    yield "Then run:"
    yield again(settings)
    yield from paste(model, settings, ["skip = true"], "To leave the model out instead, put")


def _corrections_for(model: MigratedModel, to_set: Mapping[str, Any]) -> dict[str, str]:
    """Gives, by key, a line for each option to set that no open choice asks about."""
    asked = {choice["key"] for choice in model.choices}
    lines = {
        key: _TEMPLATES.get(key) or _line_for(key, to_set[name])
        for name, key in KEY_OF_NAME.items()
        if name in to_set and key not in asked
    }
    if "weights" in lines:
        lines["weights"] = _weights(model)
    if "input_shape" in lines:
        shapes = [[size or "?" for size in each or [None]] for each in model.source_shapes or [()]]
        value = json.dumps(shapes if len(shapes) > 1 else shapes[0])
        # As a comment, since sizes that nobody has checked may fit, and give another model.
        lines["input_shape"] = (
            "# Write every size but the batch's, as in [3, 224, 224], and remove the # below.\n"
            f"# input_shape = {value}"
        )
    return lines


def _line_for(key: str, value: Any) -> str:
    if value is None:
        return f"# {key} = VALUE  # fill it in as the error says, and remove the #"
    return toml_line(key, value)


def _weights(model: MigratedModel) -> str:
    """Where several files fit, each is offered as a comment, so that none is taken unread."""
    paths = [row["path"] for row in model.nearby if row["role"] == "possible_weights"]
    offers = [f"# weights = {quoted(path)}" for path in paths]
    if not offers:
        return _TEMPLATES["weights"]
    return "\n".join(["# Remove the # before the right one.", *offers])
