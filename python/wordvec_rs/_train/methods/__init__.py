"""The methods of `train`, one in each module."""

from typing import Any

from ..._options import WORD2VEC, Word2VecOptions
from ..data import TrainingData, WordMethod
from .glove import Glove
from .items import ItemWord2Vec
from .netmf import NetMf
from .svd import Svd
from .word2vec import Word2Vec

_METHODS: dict[str, type[WordMethod[Any]]] = {
    **dict.fromkeys(WORD2VEC, Word2Vec),
    "glove": Glove,
    "svd": Svd,
    "netmf": NetMf,
}


def method_for(data: TrainingData[Any]) -> WordMethod[Any]:
    options = data.options
    if isinstance(options, Word2VecOptions) and (options.long_tail or options.factors):
        return ItemWord2Vec(data)
    return _METHODS[options.method](data)
