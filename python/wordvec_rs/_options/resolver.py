"""How a structure of options is declared, and how a call's arguments fill it.

A field's annotation holds its range and its help, and its value is its default:

    dim: Annotated[int, integer("numbers in a vector", 1, 65_536)] = 100
"""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import cache, partial
from typing import Any, ClassVar, TypeAlias, TypeVar, get_args

from .._utils.validation import INT64_MAX, check_choice, check_flag, check_integer, check_number

Given: TypeAlias = Mapping[str, Any]
"""A call's arguments by name. One that was left out is absent, never None."""

_Options = TypeVar("_Options", bound="Options")


@dataclass(frozen=True)
class Needs:
    """What else must hold for an option to apply."""

    description: str
    holds: Callable[[Any], object]


@dataclass(frozen=True)
class Option:
    kind: type
    """What a flag's text is parsed as."""
    check: Callable[[str, Any], Any]
    help: str = ""
    needs: Needs | None = None
    default: Any = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """In a `catalogue`, the default of each method that has the option."""


def integer(help: str, least: int, most: int = INT64_MAX) -> Option:
    return Option(int, partial(check_integer, least=least, most=most), help)


def number(help: str, least: float, most: float = math.inf, *, above: bool = False) -> Option:
    return Option(float, partial(check_number, least=least, most=most, above=above), help)


def flag(help: str) -> Option:
    return Option(bool, check_flag, help)


def choice(choices: Collection[str], help: str = "") -> Option:
    check = partial(check_choice, choices=choices)
    return Option(str, check, help or f"one of {', '.join(choices)}")


@dataclass(frozen=True, kw_only=True)
class Options:
    also_takes: ClassVar[tuple[str, ...]] = ()
    """Arguments of other structures that this method takes, and some of its kin do not."""

    def reconciled(self: _Options, given: Given) -> _Options:
        """A subclass settles here what depends on several options."""
        return self

    def stored(self) -> dict[str, Any]:
        """Those that apply, as JSON values."""
        values = {name: getattr(self, name) for name in _applying(self)}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


def declared(kind: type[Options]) -> Mapping[str, Option]:
    return _declared(fields(kind))


@cache
def _declared(declarations: tuple[Field[Any], ...]) -> Mapping[str, Option]:
    options = {}
    for each in declarations:
        _, option, *needs = get_args(each.type)
        options[each.name] = replace(option, default=each.default, needs=next(iter(needs), None))
    return options


def _applying(options: Options) -> list[str]:
    return [
        name
        for name, option in declared(type(options)).items()
        if option.needs is None or option.needs.holds(options)
    ]


def resolve(kind: type[_Options], given: Given, *fallbacks: Mapping[str, Any]) -> _Options:
    """Each option is the one given, or else the first of the `fallbacks`, or else its default.

    One that does not apply is an error if it was given, and keeps its default if it was not.
    """
    options = declared(kind)
    values = {
        name: option.check(name, value)
        for name, option in options.items()
        if (value := _first(name, given, *fallbacks)) is not None
    }
    for name in sorted(values.keys() - _applying(kind(**values))):
        if name in given and (needs := options[name].needs):
            raise ValueError(f"{name} applies only with {needs.description}")
        del values[name]
    return kind(**values).reconciled(given)


def resolve_method(
    methods: Mapping[str, type[_Options]], given: Given, *fallbacks: Mapping[str, Any]
) -> _Options:
    """`resolve` for the structure that `method` names. The first of `methods` is the default."""
    method = _first("method", given, *fallbacks, {"method": next(iter(methods))})
    method = check_choice("method", method, methods)
    for name, takers in refused_by(methods, method, given).items():
        raise ValueError(f"{name} does not apply to method={method!r}, only to {', '.join(takers)}")
    return resolve(methods[method], given, *fallbacks)


def refused_by(
    methods: Mapping[str, type[Options]], method: str, given: Given
) -> dict[str, list[str]]:
    """The given options that only other methods take, each with those methods."""
    names = {m: {*declared(kind), *kind.also_takes} for m, kind in methods.items()}
    takers = {name: [each for each in methods if name in names[each]] for name in given}
    return {name: some for name, some in takers.items() if some and method not in some}


def catalogue(methods: Mapping[str, type[Options]]) -> dict[str, Option]:
    """Every option of any of the methods, for flags and their help."""
    options: dict[str, Option] = {}
    for method, kind in methods.items():
        for name, option in declared(kind).items():
            first = options.get(name, option)
            options[name] = replace(first, defaults={**first.defaults, method: option.default})
    options["method"] = replace(choice(methods), default=next(iter(methods)))
    return options


def _first(name: str, *layers: Mapping[str, Any]) -> Any:
    return next((layer[name] for layer in layers if layer.get(name) is not None), None)
