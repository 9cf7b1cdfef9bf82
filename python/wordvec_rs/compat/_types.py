"""The types of gensim's arguments."""

from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

AnyPath: TypeAlias = str | PathLike[str]
Array: TypeAlias = NDArray[Any]
