"""Standing in for the `fasttext` package, in libraries whose imports the user cannot change."""

import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from ... import __version__

_DISTRIBUTION = "fasttext-numpy2-wheel"
"""datatrove refuses to start unless a distribution of this name is installed."""


def install() -> None:
    """From now on, in this process, `import fasttext` gives `wordvec_rs.compat.fasttext`.

    Call it at the top of the main script, which worker processes run again. It changes no file.
    """
    for name in [name for name in sys.modules if name.startswith("fasttext.")]:
        del sys.modules[name]
    for name in "", ".FastText":
        sys.modules[f"fasttext{name}"] = sys.modules[f"{__package__}{name}"]
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.append(_Finder())


class _StandIn(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        facts = (
            f"Metadata-Version: 2.1\nName: {_DISTRIBUTION}\nVersion: 0.9.2\n"
            f"Summary: A stand-in, by wordvec_rs {__version__}\n"
        )
        return facts if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parent / path


class _Finder(metadata.DistributionFinder):
    def find_spec(self, *_: Any, **__: Any) -> None:
        """It finds no modules."""

    def find_distributions(self, context: Any = None) -> Iterator[metadata.Distribution]:
        name = getattr(context, "name", None) or _DISTRIBUTION
        if name.lower().replace("_", "-") == _DISTRIBUTION:
            yield _StandIn()
