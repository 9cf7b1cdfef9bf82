"""The one driver of every trainer."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from .. import _core
from .._utils.errors import NoTrainingData
from .._utils.resources import Resources
from .checkpoint import checkpoint_in
from .epochs import Epochs, stamped
from .host import Host
from .method import Method, Model
from .running import Running


def drive(read: Callable[[Host], Method[Model]], running: Running) -> Model:
    """Read the data, start a trainer, run its epochs, and finish the model."""
    resources, output = running.resources(), running.output
    _core.kernel_name()  # refuses a wrong WORDVEC_RS_SIMD before any work
    with (
        checkpoint_in(running.checkpoint, running.checkpoint_every) as checkpoint,
        closing(_host(running, resources, checkpoint.settled if checkpoint else {})) as host,
    ):
        method = read(host)
        if output:
            output.check(method.keys)
        if checkpoint:
            checkpoint.identify(_identity(method, host))

        if training := method.start():
            epochs = Epochs(method, training, host, running.on_epoch, checkpoint)
            epochs.run()
            if checkpoint and output:  # so that a failure to write costs no training
                checkpoint.save(training.trainer, epochs.history)
            model = epochs.finish()
        else:
            model = method.finish({}, stamped(method.report, host.resources))

        if output:
            output.write(model)
        if checkpoint:
            checkpoint.remove()
    return model


def drive_update(
    read: Callable[[Host], Method[Model]], running: Running, unchanged: Callable[[str], Model]
) -> Model:
    """Data with nothing to train on must not fail a nightly job. `unchanged` is told why."""
    try:
        return drive(read, running)
    except NoTrainingData as reason:
        model = unchanged(f"the model is unchanged: {reason}")
    if running.output:
        running.output.write(model)
    return model


def _host(running: Running, resources: Resources, settled: Mapping[str, Any]) -> Host:
    if running.cluster is None:
        return Host(resources, settled)
    from .cluster import Cluster  # asyncio is slow to import

    return Cluster(running, resources, settled)


def _identity(method: Method[Any], host: Host) -> dict[str, Any]:
    facts = method.identity() | {"shards": host.shards}
    if validation := method.validation:
        facts |= {"validation_hash": validation.fingerprint, "patience": validation.patience}
    return facts | {"workers": host.resources.workers if facts["deterministic"] else None}
