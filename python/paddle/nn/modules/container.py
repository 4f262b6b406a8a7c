"""The containers of layers, as those of modules."""

from paddle.nn.layer.container import LayerDict, LayerList

ModuleDict = LayerDict
ModuleList = LayerList
