from .classifier import *  # noqa: F403
from .compression import *  # noqa: F403
from .cooccurrence import *  # noqa: F403
from .corpus import *  # noqa: F403
from .documents import *  # noqa: F403
from .formats import *  # noqa: F403
from .items import *  # noqa: F403
from .keys import *  # noqa: F403
from .search import *  # noqa: F403
from .tables import *  # noqa: F403
from .tensors import *  # noqa: F403
from .term_frequencies import *  # noqa: F403
from .training import *  # noqa: F403

__version__: str

def usable_cpus() -> int: ...
def machine_memory() -> int: ...
def memory_left_by_rlimits() -> int | None: ...
def kernel_name() -> str: ...
def incomplete_beta(x: float, a: float, b: float) -> float:
    """The regularised I(x; a, b), or NaN outside its domain."""

def inverse_incomplete_beta(share: float, a: float, b: float) -> float:
    """The x at which I(x; a, b) is `share`, or NaN outside its domain or if a + b > 10**6."""
