"""Flags for parameters of the library: `add_flags` makes them, `given` collects them.

Such a flag has no default of its own. One that is left out stays None, and is not passed on.
"""

import argparse
import inspect
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import SimpleNamespace, UnionType
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

from .._options import Option
from .._train.running import Running
from ..corpus._reading import FORMATS
from ._files import Writes

Function: TypeAlias = Callable[..., Any]
How: TypeAlias = dict[str, Any]
"""Arguments of `add_argument`, and `flag` if the parameter's name does not give its spelling."""


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def column(text: str) -> int | str:
    """A position, or a name. Quotation marks make a name of digits."""
    if text.removeprefix("-").isdecimal():
        return int(text)
    return text[1:-1] if text[1:-1].isdecimal() and text[0] == text[-1] == '"' else text


def _key_type(text: str) -> type:
    if text not in ("int", "str"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither int nor str")
    return int if text == "int" else str


COLUMN: How = {"type": column, "metavar": "COLUMN"}
KEY_TYPE: How = {"type": _key_type, "metavar": "{int,str}"}
_ADVICE = re.compile(r"""(?<![^ (])([a-z_]+)=("[^"]*"|'[^']*'|\w+(?:[.-]\w+)*|([(\[].*?[)\]]))?""")
"""A name and its value, which may be a list."""
_PARSING: dict[tuple[type, ...], How] = {
    (bool,): {"action": argparse.BooleanOptionalAction},
    (int,): {"type": positive, "metavar": "N"},
    (float,): {"type": float, "metavar": "X"},
}
_SHARED: dict[str, How] = {
    "field": {**COLUMN, "help": "a name, or a position from 0"},
    "format": {"choices": FORMATS, "help": "default: told by the content"},
    "tokenize": {"help": "default: chosen from the text"},
    "lowercase": {"help": "fold the case (default: chosen from the text)"},
    "stop_words": {"metavar": "FILE", "type": Path, "help": "words to leave out"},
    "boundary": {"help": "what ends a sentence"},
    "padding": {"metavar": "TOKEN", "help": "a filler token to leave out"},
    "encoding": {"metavar": "NAME", "help": "of the text (default: utf-8)"},
    "errors": {"metavar": "NAME", "help": "for undecodable text, as in Python (default: strict)"},
    "header": {"help": "whether a table starts with one"},
    "phrases": {"metavar": "FILE", "help": "a table made by the command phrases"},
    "missing": {"help": "what to do with unknown words"},
    "confidence": {"help": "of the intervals"},
    "seed": {"type": int, "help": "the source of all randomness"},
    "workers": {"type": int, "help": "threads (default: every CPU)"},
    "memory": {"metavar": "SIZE", "help": "a budget for unmapped memory, such as 2GB"},
    "temp_dir": {"metavar": "FOLDER", "help": "where large temporary data goes"},
    "progress": {"help": "bars (default: on a terminal)"},
    "checkpoint": {
        "action": Writes,
        "format": "checkpoint",
        "metavar": "FOLDER",
        "help": "the same command resumes from it",
    },
    "checkpoint_every": {
        "type": float,
        "metavar": "SECONDS",
        "help": f"default: {Running.checkpoint_every:g}",
    },
}
"""The parameters that mean the same in every function."""


def add_flags(
    group: argparse._ActionsContainer, function: Function, /, *shared: str, **own: str | How
) -> None:
    """A flag for each of these parameters of `function`, parsed as its annotation says.

    Each of `own` has its help, or a `How`. One with a metavar says itself how it is parsed.
    """
    parameters, passed_on = inspect.signature(function).parameters, group.get_default("passed_on")
    for name in (*shared, *own):
        said = own.get(name, {})
        how: How = _SHARED.get(name, {}) | ({"help": said} if isinstance(said, str) else said)
        if parameter := parameters.get(name):
            how = how if "metavar" in how else _parsing(function, parameter) | how
            if parameter.default not in (None, parameter.empty) and "default" not in how["help"]:
                how["help"] += f" (default: {_spelled(parameter.default)})"
        flag = how.pop("flag", f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}")
        how["help"] = how["help"].replace("%", "%%")
        passed_on.setdefault(function, {})[name] = group.add_argument(flag, **how)


def given(args: argparse.Namespace, function: Function) -> dict[str, Any]:
    """The arguments for `function` that the command line has."""
    values = {name: getattr(args, each.dest) for name, each in args.passed_on[function].items()}
    return {name: value for name, value in values.items() if value is not None}


def declared(options: Mapping[str, Option], methods: Collection[str] = ()) -> dict[str, How]:
    """What `add_flags` needs for the options of a trainer, which checks them itself."""
    flags: dict[str, How] = {}
    for name, option in options.items():
        notes = [f"default: {_spelled(option.default)}"]
        others = {m: value for m, value in option.defaults.items() if value != option.default}
        notes += [f"{method}: {_spelled(value)}" for method, value in others.items()]
        if 0 < len(option.defaults) < len(methods):
            notes.append(f"only for {', '.join(option.defaults)}")
        how = flags[name] = {"help": f"{option.help} ({'; '.join(notes)})"}
        if option.kind is tuple:
            how |= {"type": int, "nargs": 2, "metavar": ("MIN", "MAX")}
        elif option.kind is int:
            how["type"] = int
        elif option.kind is str:
            how |= {"choices": None, "metavar": "NAME"}
    if "loss" in flags:
        flags["loss"]["type"] = lambda text: text.split(",") if "," in text else text
    return flags


def as_flags(message: str, args: argparse.Namespace, function: Function | None = None) -> str:
    """Spell advice such as `min_count=1` as this command's flag, or as that for `function`."""
    flags = args.passed_on.get(function) or {each.dest: each for each in args.parser._actions}

    def as_flag(match: re.Match[str]) -> str:
        name, value = match[1], (match[2] or "").strip("\"'")
        if (name, value) == ("format", "text") and "corpus_format" in flags:
            name = "corpus_format"
        if name not in flags or not (spellings := flags[name].option_strings):
            return match[0]
        if isinstance(flags[name], argparse.BooleanOptionalAction):
            return str(spellings[value == "False"])
        values = re.findall(r"""[^\s,'"()\[\]]+""", value) if match[3] else [value]
        typed = shlex.join(each for each in values if each not in ("", "True"))
        return f"{max(spellings, key=len)} {typed}".strip()

    return _ADVICE.sub(as_flag, message)


def _parsing(function: Function, parameter: inspect.Parameter) -> How:
    """Only this annotation is evaluated: another may name what is imported for checkers alone."""
    scope = inspect.unwrap(function.__init__ if isinstance(function, type) else function)  # type: ignore[misc]
    holder = SimpleNamespace(__annotations__={"": parameter.annotation})
    kinds = _alternatives(get_type_hints(holder, scope.__globals__)[""])
    words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
    return {"choices": words} if any(words) else _PARSING.get(kinds, {})


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    is_union = get_origin(annotation) in (Union, UnionType)
    kinds = get_args(annotation) if is_union else [annotation]
    return tuple(kind for kind in kinds if kind is not type(None))


def _spelled(value: Any) -> str:
    if isinstance(value, bool) or value is None:
        return "on" if value else "off"
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
