"""The options that trainers have in common. A method that needs another default overrides it."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeAlias, TypeVar

from .._utils.validation import check_integer
from .resolver import Given, Option, Options, flag, integer, number

_Decaying = TypeVar("_Decaying", bound="Decaying")


def _at_least_one(name: str, value: Any) -> int:
    return max(1, check_integer(name, value, 0))


def ngram_lengths(name: str, value: Any) -> tuple[int, int] | None:
    if value is False:  # None would leave the choice to a preset
        return None
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"{name} must be the shortest and longest n-gram, as (3, 6), not {value!r}")
    shortest = check_integer(f"{name}[0]", value[0], 1, 255)
    return shortest, check_integer(f"{name}[1]", value[1], shortest, 255)


MinCount: TypeAlias = Annotated[int, Option(int, _at_least_one, "drop words seen fewer times")]
Epochs: TypeAlias = Annotated[int, integer("passes over the corpus", 0, 10**7)]
LearningRate: TypeAlias = Annotated[float, number("the rate at the start", 0, above=True)]
MinLearningRate: TypeAlias = Annotated[float, number("the rate at the end", 0)]
Negative: TypeAlias = Annotated[int, integer("negative samples per prediction", 1, 10_000)]
Buckets: TypeAlias = Annotated[int, integer("hash buckets for n-grams", 1, 2**31 - 1)]
Subwords: TypeAlias = Annotated[
    tuple[int, int] | None, Option(tuple, ngram_lengths, "shortest and longest character n-gram")
]


@dataclass(frozen=True, kw_only=True)
class Cut(Options):
    """Which of a corpus's words are kept."""

    min_count: MinCount = 5
    max_vocab: Annotated[
        int | None, integer("keep at most this many of the most frequent words", 1)
    ] = None


@dataclass(frozen=True, kw_only=True)
class Trained(Cut):
    dim: Annotated[int, integer("numbers in a vector", 1, 65_536)] = 100
    seed: Annotated[int, integer("the source of all randomness", 0, 2**64 - 1)] = 0
    deterministic: Annotated[bool, flag("give the same arrays for the same workers")] = False


@dataclass(frozen=True, kw_only=True)
class Iterative(Trained):
    epochs: Epochs = 12
    learning_rate: LearningRate = 0.05


@dataclass(frozen=True, kw_only=True)
class Decaying(Iterative):
    """The learning rate falls linearly over the run."""

    min_learning_rate: MinLearningRate = 1e-4

    def reconciled(self: _Decaying, given: Given) -> _Decaying:
        if self.min_learning_rate <= self.learning_rate:
            return self
        if "min_learning_rate" in given:
            raise ValueError(
                f"min_learning_rate={self.min_learning_rate} is above "
                f"learning_rate={self.learning_rate}"
            )
        return replace(self, min_learning_rate=self.learning_rate)
