"""The markup that models leave in their text: reasoning, and tool calls that no server has parsed."""

import re
from collections.abc import Collection, Iterator
from itertools import filterfalse

from pytest_statebench.clients.failures import json_or_text
from pytest_statebench.records.transcript import Json

_NAMES = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|inner_monologue)"
_HEADER = r"(?:<\|start\|>)?(?:assistant)?<\|channel\|>"
_REASONING = [
    (rf"<{_NAMES}>", rf"</{_NAMES}>"),  # DeepSeek, Qwen, GLM, Seed, MiniMax, EXAONE, Gemini
    (r"\[THINK\]", r"\[/THINK\]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (
        rf"{_HEADER}analysis<\|message\|>",
        rf"<\|end\|>(?=\s*{_HEADER})|(?={_HEADER}final<\|message\|>)",
    ),  # gpt-oss
    (r"\Aanalysis(?=.*assistantfinal)", "assistantfinal"),  # The same, less its special tokens.
    (r"\AHere is my thought process:", "Here is my response:"),  # Granite
]
"""What opens reasoning, and what closes it. A chat template may have written the opening itself."""
_ANSWER = [
    ("<answer>", "</answer>"),
    ("<response>", "</response>"),
    (r"<\|begin_of_solution\|>", r"<\|end_of_solution\|>"),
    (r"<\|START_RESPONSE\|>", r"<\|END_RESPONSE\|>"),
    (rf"{_HEADER}final<\|message\|>", r"<\|(?:return|end)\|>"),
]
"""What such models wrap their speech in."""
_CALLS = [
    r"<(?:\w+:)?(?:tool_?calls?|tool_use|function_?calls?)>",  # Hermes, Qwen, GLM, Nemotron
    r"<\|(?:tool_call\w*|python_tag|python_start|START_ACTION)\|?>",  # Kimi, Granite, Gemma, Llama, Command
    r"<\Wtool▁calls?▁begin\W>",  # DeepSeek
    r"\[TOOL_(?:CALLS|REQUEST)\]",  # Mistral, LM Studio
    r"<function=|<invoke name=|functools\[|```tool_(?:code|call)",
    r"(?:<\|channel\|>|assistant)commentary to=",  # gpt-oss
    r'^(?:```\w*\s*)?\[?\s*\{\s*(?:"type": ?"function",\s*)?(?:"function": ?\{\s*)?"name":'
    r'(?=\s*"[^"]+",\s*"(?:arguments|parameters)")',  # Llama, and any model whose tags were dropped
    r"\A\[(?=\w+\(.*\)\]\s*\Z)",  # Llama's Python lists
]
"""What comes before the tool's name."""

_FLAGS = re.IGNORECASE | re.DOTALL
_MARKS = re.compile("|".join(f"({mark})" for pair in _REASONING for mark in pair), _FLAGS)
_CLOSINGS = [re.compile(closing, _FLAGS) for _, closing in _REASONING]
_WRAPPED = re.compile("|".join(rf"{opening}(.*?)(?:{closing})?" for opening, closing in _ANSWER), _FLAGS)
_CALL = re.compile("|".join(_CALLS), _FLAGS | re.MULTILINE)
_SIGNS = ("<", "◁", "THINK]", "think]", "assistantfinal", "Here is my thought")
"""Nearly every text has none of these, and is spared the search."""
_CALL_SIGNS = ("<", "[", "{", "```")
_MID_SENTENCE = re.compile(r"[\w,:] [`'\"“\u2018(]?\Z|(?:\A|\s)[`'\"“\u2018(]\Z")
_SUBJECT = re.compile(r" (?:and|or|is|tags?|blocks?|means|marks|opens|starts|closes|ends)\b")
_TEMPLATE = re.compile(r"(?!.*(?i:true|false|\d)).*(\.\.\.|…|<\w).*", re.DOTALL)
"""The form of an answer, with blanks in place of any verdict or rating."""


def split_reasoning(text: str) -> tuple[str, str]:
    """What a text says, and what it only thinks. One with no reasoning comes back as it is."""
    if not any(sign in text for sign in _SIGNS):
        return text, ""
    said, thought, rest = [], [], text
    while found := _first_reasoning(rest):
        before, reasoning, rest = found
        said.append(before.strip())
        thought.append(reasoning.strip())
    if (wrapped := _WRAPPED.fullmatch(rest.strip())) and (thought or "<|" in rest):
        rest = wrapped[wrapped.lastindex or 0]
    elif not thought:
        return text, ""
    return "\n".join(filter(None, [*said, rest.strip()])), "\n\n".join(filter(None, thought))


def written_call(text: str, tools: Collection[str]) -> str | None:
    """The tool that a text calls in a model's own markup, if it does."""
    for mark in _CALL.finditer(text) if any(sign in text for sign in _CALL_SIGNS) else ():
        after = text[mark.end() :]
        is_prose = re.match(r"[`'\",.]| [a-z]+ ", after) and not mark[0].endswith(("=", ":"))
        if not is_prose and not _MID_SENTENCE.search(text[: mark.start()].removesuffix(": ")):
            return next((word for word in re.findall(r"[\w-]+", after) if word in tools), None)
    return None


def json_within(text: str) -> Json | None:
    """The object among prose. None if the text also holds another version of it, whole or broken.

    Nothing says which of a draft, an afterthought and the answer is meant, and a guess could pass a failure.
    """
    parts = {part: json_or_text(part) for part in _braced(text)}
    objects = {part: value for part, value in parts.items() if isinstance(value, dict)}
    if not objects:
        return None
    answer = objects[max(objects, key=len)]
    for part, value in parts.items():
        if value == answer or (part not in objects and _TEMPLATE.fullmatch(part)):
            text = text.replace(part, "")
    return None if any(re.search(rf"[\"'{{]{re.escape(key)}[\"']?\s*:", text) for key in answer) else answer


def _braced(text: str) -> Iterator[str]:
    """The outermost {...} of a text, so that a part of a broken object is never taken for the whole."""
    start = 0
    while opening := re.compile(r'\{\s*"').search(text, start):
        depth = 0
        for token in re.compile(r'"(?:[^"\\]|\\.)*"|[{}]').finditer(text, opening.start()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if not depth:
                break
        else:
            return
        start = token.end()
        yield text[opening.start() : start]


def _first_reasoning(text: str) -> tuple[str, str, str] | None:
    """The text before it, the reasoning, and the text after it."""
    if isinstance(json_or_text(text), dict):  # A judge may quote a tag.
        return None
    opened = False
    for mark in _MARKS.finditer(text):
        kind, closes = divmod((mark.lastindex or 1) - 1, 2)
        before, after = text[: mark.start()], text[mark.end() :]
        if before.count("```") % 2 or _is_quoted(mark) or _SUBJECT.match(after):
            opened |= not closes
        elif closes:
            mentioned = _MID_SENTENCE.search(before[-3:]) and not after.startswith("\n\n")
            if not opened and not mentioned and re.fullmatch(r"\S+", mark[0]):  # Plain words are speech.
                return "", before, after
        elif _MID_SENTENCE.search(before[-3:]) and not after.startswith("\n"):
            opened = True
        elif end := next(filterfalse(_is_quoted, _CLOSINGS[kind].finditer(after)), None):
            return before, after[: end.start()], after[end.end() :]
        elif not re.match(r" [a-z]|[?.,]", after):  # It was cut off while it thought.
            return before, after, ""
    return None


def _is_quoted(mark: re.Match[str]) -> bool:
    before, after = mark.string[max(mark.start() - 2, 0) : mark.start()], mark.string[mark.end() :][:1]
    return before[-1:] + after in ("``", "''", '""', "“”", "()") and not before[:-1].strip(" \n(")
