"""The types of gensim's arguments."""

from os import PathLike
from typing import IO, Any, TypeAlias

from numpy.typing import NDArray

AnyPath: TypeAlias = str | PathLike[str]
PathOrFile: TypeAlias = AnyPath | IO[bytes]
Array: TypeAlias = NDArray[Any]
