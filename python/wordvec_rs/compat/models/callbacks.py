"""The base of training callbacks."""

from typing import Any


class CallbackAny2Vec:
    """Override any of these. Each gets the model as it stands, and no thread is writing to it."""

    def on_train_begin(self, model: Any) -> None:
        pass

    def on_epoch_begin(self, model: Any) -> None:
        pass

    def on_epoch_end(self, model: Any) -> None:
        pass

    def on_train_end(self, model: Any) -> None:
        pass
