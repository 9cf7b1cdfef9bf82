"""The methods of `train`, one in each module."""

from typing import Any

from ..._options import GloveOptions, SvdOptions
from ..data import TrainingData, WordMethod
from .glove import Glove
from .svd import Svd
from .word2vec import Word2Vec


def method_for(data: TrainingData[Any]) -> WordMethod[Any]:
    if isinstance(data.options, GloveOptions):
        return Glove(data)
    return Svd(data) if isinstance(data.options, SvdOptions) else Word2Vec(data)
