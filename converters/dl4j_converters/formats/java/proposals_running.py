"""Runs a program so that its calls show what proposals need: later turns, and its own decisions."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from tree_sitter import Node

from dl4j_converters.formats.java.declarations import child, children, descendants, text
from dl4j_converters.formats.java.evaluator import Evaluator
from dl4j_converters.formats.java.members import Scope
from dl4j_converters.formats.java.proposals_data import whole
from dl4j_converters.formats.java.proposals_uses import ANSWERING, DECISION, instances_in
from dl4j_converters.formats.java.values import Constant, Unknown

# These match the code as `_tokens` spells it.
_HEAD = r"for \( int (\w+) = ([01]) ; \1 < ([^;]+) ; (?:\1 \+\+|\+\+ \1) \) .*"
_LENGTH = r"\w+( \[ \w+ \])? \. (length|(length|columns|size) \( (1 )?\))"
_SCORE = r"(\w+) (?:(?:\[ \w+ \] )?\[ {0} \]|\. get(?:Double|Float) \( (?:\w+ , )?{0} \))"
_COMPARISON = r"(?P<left>[^<>?]+) (?P<sign>[<>])=? (?P<right>[^<>?]+)"
_ABOVE = r"[^<>?]+ >=? [^<>?]+ \? 1 : 0"
_EFFECTS = {
    *("assignment_expression", "update_expression"),
    *(f"{name}_statement" for name in ("break", "continue", "return")),
}


class _Search(NamedTuple):
    """The names in a loop that finds the highest score."""

    scores: str
    best: str
    # It keeps the highest score so far, if the loop has such a variable.
    highest: str | None


class ProposingEvaluator(Evaluator):
    """Notes a decision as a call of `DECISION`, with the scores and how many of them it reads."""

    def repeat(self, test: Unknown, node: Node, scope: Scope, turn: Callable[[], Any]) -> None:
        def turns() -> None:
            start = len(self.calls)
            turn()
            # What one turn does to an array shows in what the network gets in the next.
            if any(call.name in (*ANSWERING, "fit") for call in self.calls[start:]):
                turn()

        super().repeat(test, node, scope, turns)

    def choose_value(self, test: bool | Unknown, node: Node, scope: Scope) -> Any:
        condition = test.sources[0] if isinstance(test, Unknown) else None
        compared = list(condition.sources) if isinstance(condition, Unknown) else []
        if len(compared) == 2 and re.fullmatch(_ABOVE, _tokens(node)):
            score, limit = compared
            if next(instances_in(score), None):
                return self.record(DECISION, "above", [score, 1, limit], scope.place(node))
        return super().choose_value(test, node, scope)

    def _loop(self, node: Node, scope: Scope, label: str) -> None:
        head = re.fullmatch(_HEAD, _tokens(node))
        search = head and _search_in(child(node, "body"), head[1])
        if not (head and search and self._starts_low(search, head[2] == "1", scope)):
            return super()._loop(node, scope, label)
        count = whole(self.evaluate(child(child(node, "condition"), "right"), scope))
        scores, best = (self.lookup(name, scope) for name in (search.scores, search.best))
        super()._loop(node, scope, label)
        if scores and best and (count or re.fullmatch(_LENGTH, head[3])):
            arguments = [scores.value, count]
            self.store(best, self.record(DECISION, "argMax", arguments, scope.place(node)))
        return None

    def _starts_low(self, search: _Search, skips_first: bool, scope: Scope) -> bool:
        """Whether it starts from the first score, or from a number that any probability beats."""
        best = self.lookup(search.best, scope)
        is_at_first = bool(best and whole(best.value) == 0)
        if not search.highest:
            return is_at_first
        if not (highest := self.lookup(search.highest, scope)):
            return False
        if isinstance(value := highest.value, Constant):
            return value.name in ("NEGATIVE_INFINITY", "MIN_VALUE") and not skips_first
        if isinstance(value, int | float):
            return value <= 0 and not skips_first
        first = rf"\b{search.highest}\s*=\s*{search.scores}(\[\w+\])?(\[0\]|\.get\w+\((\w+, ?)?0\))"
        return is_at_first and bool(re.search(first + r"\s*[;,]", highest.place.text))


def _tokens(node: Node) -> str:
    words = (text(each) for each in descendants(node) if not (each.children or each.is_extra))
    return " ".join(word for word in words if word not in ("{", "}"))


def _search_in(body: Node, index: str) -> _Search | None:
    """None unless the body changes nothing but the index of the highest score, and that score."""
    statements = children(body) if body.type == "block" else [body]
    changing = [s for s in statements if any(each.type in _EFFECTS for each in descendants(s))]
    if len(changing) != 1:
        return None
    code = _tokens(changing[0])
    for each in map(_tokens, statements):
        if held := re.fullmatch(r"(?:final )?(?:double|float|var) (\w+) = (.+) ;", each):
            code = " ".join(held[2] if word == held[1] else word for word in code.split())
    code = re.sub(r"^(\w+) = (.+) \? (\w+) : \1 ;$", r"if ( \2 ) \1 = \3 ;", code)
    found = re.fullmatch(rf"if \( {_COMPARISON} \) (?P<then>(?:\w+ = [^;]+ ; ?)+)", code)
    if not found:
        return None
    score, other = found["left"], found["right"]
    if found["sign"] == "<":
        score, other = other, score
    stored = {value: name for name, value in re.findall(r"(\w+) = ([^;]+) ;", found["then"])}
    read, best = re.fullmatch(_SCORE.format(index), score), stored.pop(index, None)
    if not (read and best):
        return None
    if stored == {score: other}:
        return _Search(read[1], best, other)
    is_plain = not stored and other == re.sub(rf"\b{index}\b", best, score)
    return _Search(read[1], best, None) if is_plain else None
