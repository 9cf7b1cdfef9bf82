"""The epochs of a run, with their progress, callbacks, validation and checkpoints."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Generic

from .. import _core
from .._model.report import Report
from .._utils.errors import NoTrainingData
from .._utils.progress import Phase, log
from .._utils.resources import Resources
from .checkpoint import Best, Checkpoint, History, exiting_on_sigterm
from .host import Host
from .method import LossTotals, Method, Model, Training, copy_of_tables, mean_loss

_DIVERGED = 5
"""Times the loss of an untrained model."""
_LARGEST_SANE_VALUE = 1e12


class Epoch:
    """What `on_epoch` receives. Training waits until the callback returns."""

    def __init__(self, number: int, totals: LossTotals, snapshot: Callable[[], Any]) -> None:
        self.number = number
        """From 1."""
        self.loss = mean_loss(totals)
        self.predictions = totals[1]
        self.stopped = False
        self._snapshot: Callable[[], Any] | None = snapshot

    def snapshot(self) -> Any:
        """A copy of the model as it is now, of the type that the run returns."""
        if self._snapshot is None:
            raise RuntimeError("training has moved on: take the snapshot inside on_epoch")
        return self._snapshot()

    def stop(self) -> None:
        """End the run here. `train` returns the model as it is."""
        self.stopped = True

    def __repr__(self) -> str:
        return f"<Epoch {self.number}, loss {self.loss:.4f}>"


class Epochs(Generic[Model]):
    def __init__(
        self,
        method: Method[Model],
        training: Training,
        host: Host,
        on_epoch: Callable[[Epoch], object] | None,
        checkpoint: Checkpoint | None,
    ) -> None:
        self._method, self._training, self._trainer = method, training, training.trainer
        self._runner, self._resources = host.runner(training), host.resources
        self._on_epoch, self._checkpoint = on_epoch, checkpoint
        self._uncounted_tokens = 0
        self.history = checkpoint.restore(self._trainer) if checkpoint else History()

    def run(self) -> None:
        trainer, training, history = self._trainer, self._training, self.history
        work, epochs = training.work_per_epoch, training.options.epochs
        done = len(history.finished) + trainer.step / max(1, self._runner.steps_per_epoch)
        with (
            exiting_on_sigterm() if self._checkpoint else nullcontext(),
            self._resources.progress.phase(
                "training", work * epochs, training.unit, int(work * done)
            ) as phase,
        ):
            while len(history.finished) < epochs and not history.stopped:
                # A run that is interrupted in here does the rest of it again when it resumes.
                with self._saving_if_interrupted():
                    self._train_epoch(phase)
                    stops = self._validate(), self._call_back()
                history.finished.append(trainer.loss_totals)
                history.stopped, trainer.step, trainer.loss_totals = any(stops), 0, (0.0, 0, 0)
        if history.finished and not any(totals[1] for totals in history.finished):
            raise NoTrainingData(
                "nothing was trained: no sentence has two words left after min_count and "
                "subsampling. Check that a line holds a whole sentence, or set sample=0"
            )

    def finish(self) -> Model:
        """The model of the last epoch, or of the best. This uses the trainer up."""
        trainer = self._method.conclude(self._trainer, len(self.history.finished))
        report, best = self._report(), self.history.best
        last = trainer.finish(self._resources.workers)
        return self._method.finish(best.tables if best else last, report)

    def _report(self, *current: LossTotals) -> Report:
        epochs, report = [*self.history.finished, *current], self._method.report
        details = report.details | {
            name: int(value) if float(value).is_integer() else value
            for name, value in sorted(self._runner.facts().items())
        }
        if epochs:
            details["predictions"] = [totals[1] for totals in epochs]
        if (best := self.history.best) and (validation := self._method.validation):
            details[f"validation_{validation.name}"] = list(self.history.scores.values())
            details["best_epoch"] = best.epoch
        return replace(
            stamped(report, self._resources),
            tokens_trained=sum(totals[2] for totals in epochs),
            loss=list(map(mean_loss, epochs)),
            details=details,
        )

    @property
    def _number(self) -> int:
        return len(self.history.finished) + 1

    def _train_epoch(self, phase: Phase) -> None:
        trainer, checkpoint, options = self._trainer, self._checkpoint, self._training.options

        def advance(tokens: int, loss: float | None) -> None:
            tokens += self._uncounted_tokens
            units, self._uncounted_tokens = divmod(tokens, self._training.tokens_per_unit)
            phase.advance(units, loss)

        while True:
            seconds = checkpoint.seconds_left() if checkpoint else math.inf
            self._runner.run(self._number - 1, seconds, self._resources.workers, advance)
            loss = mean_loss(trainer.loss_totals)
            if sign := self._sign_of_divergence(loss):
                raise FloatingPointError(
                    f"training diverged in epoch {self._number} ({sign}); "
                    f"lower learning_rate={options.learning_rate}"
                )
            if checkpoint and checkpoint.seconds_left() <= 0:
                checkpoint.save(trainer, self.history)
            if trainer.step >= self._runner.steps_per_epoch:
                log.info("epoch %d of %d: loss %.4f", self._number, options.epochs, loss)
                return

    def _sign_of_divergence(self, loss: float) -> str | None:
        if not math.isfinite(loss) or loss > _DIVERGED * self._training.untrained_loss:
            return f"the mean loss is {loss:.3g}"
        # Once scores overflow, the loss can look small.
        if not self._trainer.stays_within(_LARGEST_SANE_VALUE, self._resources.workers):
            return "the vectors overflowed"
        return None

    def _snapshot(self) -> Model:
        report = self._report(self._trainer.loss_totals)
        return self._method.finish(copy_of_tables(self._trainer), report)

    def _validate(self) -> bool:
        """Score the epoch, and say whether patience has run out."""
        if (validation := self._method.validation) is None:
            return False
        scores, report = self.history.scores, self._report(self._trainer.loss_totals)
        score = validation.score(self._method.draft(copy_of_tables(self._trainer), report))
        scores[self._number] = score
        log.info("epoch %d: validation %s %.4f", self._number, validation.name, score)
        # Of equals the later is kept, whose learning rate was lower.
        if score >= max(scores.values()):
            self.history.best = Best(self._number, copy_of_tables(self._trainer))
        return self._number - max(scores, key=scores.__getitem__) >= validation.patience

    def _call_back(self) -> bool:
        """Call `on_epoch`, and say whether it stopped the run."""
        if self._on_epoch is None:
            return False
        epoch = Epoch(self._number, self._trainer.loss_totals, self._snapshot)
        try:
            self._on_epoch(epoch)
        finally:
            epoch._snapshot = None
        return epoch.stopped

    @contextmanager
    def _saving_if_interrupted(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            if self._checkpoint:
                self._checkpoint.save(self._trainer, self.history)
            raise


def stamped(report: Report, resources: Resources) -> Report:
    """With what the run ran on, and for how long."""
    return replace(
        report,
        seconds=dict(resources.progress.seconds),
        kernel=_core.kernel_name(),
        workers=resources.workers,
        version=_core.__version__,
    )
