"""`sessions`: an unsorted event log as a corpus, with a sentence for each session."""

from collections.abc import Collection, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import Floats
from .._utils.extras import extra
from .._utils.validation import check_flag
from .._utils.warning import warn
from ..corpus import Corpus
from ..corpus._records import (
    Column,
    Field,
    Ids,
    Layout,
    encode_ids,
    numbers,
    read_columns,
    where_in,
)
from .keys import check_key_options, vocabulary_of
from .times import Gap, as_numbers, checked_gap, sort_keys, time_column

_HEAVIEST = 1e24
"""So that the sum of a session's weights fits in float32."""


class Sessions(Corpus):
    """A corpus with a sentence for each session."""

    _owners: Sequence[tuple[list[Any], NDArray[Any]]] = ()
    """For each column of `by`, its different values and the place of each session's."""

    @property
    def users(self) -> list[Any]:
        """Each session's value of `by`, or a tuple of several. A saved file does not hold them."""
        columns = [[values[at] for at in places.tolist()] for values, places in self._owners]
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_owners": self._owners}


def sessions(
    events: Any,
    *,
    by: Field | Sequence[Field],
    item: Field,
    time: Field | None = None,
    weight: Field | None = None,
    ordered: bool | None = None,
    gap: Gap | None = None,
    time_format: str | None = None,
    header: bool | None = None,
    keys: type[int] | type[str] | None = None,
    null_values: Collection[str] | None = None,
    encoding: str = "utf-8",
) -> Sessions:
    """Each user's items in order of time, from a data frame, or from files of records.

    `by` is the column or columns that tell users or orders apart, and sessions come in their
    sorted order. A column is a name or a position from 0; with positions alone a text file
    needs no `header`. Events at the same time, or all if there is no `time`, keep the order of
    their rows. A pause longer than `gap`, such as "30min", starts a new session. `weight` is a
    column such as plays, for `recommend`; a row that weighs 0 is no event. `train` takes the
    result with `preset="items"`, and as sets if it is not `ordered`, which is the default for
    weights without times.

    A row with a null in one of these columns is left out, and counted in the corpus's `nulls`. In
    a CSV file, `null_values` replaces the usual spellings of a null, such as NA. Its items are
    strings, unless `keys=int`, and `time_format` gives its times in the codes of `strptime`.
    """
    owners = list(by) if isinstance(by, list | tuple) else [by]
    fields: list[Any] = [*owners, item, *(each for each in (time, weight) if each is not None)]
    if not owners or not all(isinstance(field, str | int) for field in fields):
        raise TypeError(f"by, item, time and weight must be names or positions, not {fields!r:.80}")
    for name, value in {"gap": gap, "time_format": time_format}.items():
        if value is not None and time is None:
            raise ValueError(f"{name} applies only with time=")
    pause = None if gap is None else checked_gap(gap)
    if ordered is None:
        ordered = time is not None or weight is None
    check_flag("ordered", ordered)
    check_key_options(keys, null_values)
    with extra("arrow", "sessions"):
        import pyarrow  # noqa: F401

    batches = read_columns(events, fields, Layout(encoding=encoding, header=header))
    columns = list(map(list, zip(*batches, strict=True)))
    if not columns or not sum(map(len, columns[0])):
        raise ValueError("there are no events: the table has 0 rows")
    users = [encode_ids(columns.pop(0), "id", null_values) for _ in owners]
    items = encode_ids(columns.pop(0), "item", null_values)
    written = None if time is None else time_column(columns.pop(0))
    weights = None if weight is None else _weights(columns.pop(0))
    is_null = [each.codes < 0 for each in (*users, items)]
    is_null += [] if written is None else [written.is_null().to_numpy()]
    is_null += [] if weights is None else [np.isnan(weights)]
    kept, nulls = _complete_rows(is_null, fields)
    if weights is not None and not weights.all():
        kept = weights > 0 if isinstance(kept, slice) else kept & (weights > 0)
        if not kept.any():
            raise ValueError(f"there are no events: every weight in {weight!r} is 0")

    group_of, groups = _groups(users, kept)
    times, longest = np.zeros(len(group_of), np.int64), None
    if written is not None:
        written = written if isinstance(kept, slice) else written.filter(kept)
        times, longest = as_numbers(written, str(time), time_format, pause)
    order = _core.sort_events(groups, group_of, sort_keys(times))
    is_last = np.zeros(len(order), bool)
    is_last[np.bincount(group_of).cumsum() - 1] = True
    if longest is not None:
        is_last[:-1] |= np.diff(times[order]) > longest
    ids, ends = items.codes[kept][order].view(np.uint32), np.flatnonzero(is_last) + 1
    vocabulary = vocabulary_of(items.keys, keys, "item")
    weights = None if weights is None else weights[kept][order]
    made = Sessions.from_ids(
        vocabulary, ids, ends, nulls=nulls, preset="items", weights=weights, ordered=ordered
    )
    corpus = cast(Sessions, made)
    corpus._owners = [(each.keys, each.codes[kept][order[ends - 1]]) for each in users]
    return corpus


def _weights(batches: list[Column]) -> Floats:
    """NaN is a null."""
    weights = numbers(batches)
    for row in np.flatnonzero((weights < 0) | (weights > _HEAVIEST))[:1].tolist():
        raise ValueError(
            f"{where_in(batches, row)}: the weight {weights[row]:g} is not from 0 to "
            f"{_HEAVIEST:g}; leave out returns and dislikes, or give them the weight 0"
        )
    return weights.astype(np.float32)


def _complete_rows(
    is_null: list[NDArray[np.bool_]], fields: list[Field]
) -> tuple[NDArray[np.bool_] | slice, int]:
    """The rows without a null, and how many others there are."""
    is_left_out = np.logical_or.reduce(is_null)
    if not (nulls := int(np.count_nonzero(is_left_out))):
        return slice(None), 0
    counts = zip(fields, map(np.count_nonzero, is_null), strict=True)
    where = ", ".join(f"{count:,} in {field!r}" for field, count in counts if count)
    if nulls == len(is_left_out):
        raise ValueError(f"each of the {nulls:,} events has a null: {where}")
    warn(f"left out {nulls:,} of {len(is_left_out):,} events that have a null: {where}")
    return ~is_left_out, nulls


def _groups(users: list[Ids], kept: NDArray[np.bool_] | slice) -> tuple[NDArray[np.uint32], int]:
    """Each row's place among the sorted combinations of these ids, and how many there are."""
    group_of, *others = (_ranks(each.keys)[each.codes[kept]] for each in users)
    for ranks in others:
        pairs = group_of.astype(np.int64) * (int(ranks.max()) + 1) + ranks
        group_of = np.unique(pairs, return_inverse=True)[1].astype(np.uint32)
    return group_of, int(group_of.max()) + 1


def _ranks(keys: list[Any]) -> NDArray[np.uint32]:
    if len(kinds := set(map(type, keys))) > 1:
        keys, kinds = list(map(str, keys)), {str}
    order: Any
    if kinds == {int} and -(2**63) <= min(keys) <= max(keys) < 2**63:
        order = np.argsort(np.array(keys, np.int64))
    elif kinds == {str} and all(map(str.isdecimal, keys)):
        # Digits sort as numbers, so that a table gives the same corpus after a trip through CSV.
        lengths = np.fromiter(map(len, keys), np.int64)
        order = np.lexsort((np.array(keys if lengths.max() > 18 else [*map(int, keys)]), lengths))
    else:
        order = sorted(range(len(keys)), key=keys.__getitem__)
    ranks = np.empty(len(keys), np.uint32)
    ranks[order] = np.arange(len(keys))
    return ranks
