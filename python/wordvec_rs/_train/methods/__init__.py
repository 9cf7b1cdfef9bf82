"""The methods of `train`, one in each module."""

from typing import Any

from ..._options import WORD2VEC
from ..data import TrainingData, WordMethod
from .glove import Glove
from .svd import Svd
from .word2vec import Word2Vec

_METHODS: dict[str, type[WordMethod[Any]]] = {
    **dict.fromkeys(WORD2VEC, Word2Vec),
    "glove": Glove,
    "svd": Svd,
}


def method_for(data: TrainingData[Any]) -> WordMethod[Any]:
    return _METHODS[data.options.method](data)
