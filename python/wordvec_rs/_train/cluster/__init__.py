"""Training on a Dask cluster.

Each shard of the corpus has a replica of the model on some worker. In a round, every replica trains
on a slice of its shard, merges one part of everybody's changed rows, and applies all merged parts.
The client holds the tables as of the last time that it fetched them, and goes back to those when a
worker is lost.
"""

from .coordinator import check_client
from .host import Cluster

__all__ = ["Cluster", "check_client"]
