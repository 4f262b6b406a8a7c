"""The names that the parts of `paddle.v2` had before it, such as `fc_layer` for `layer.fc`."""

from typing import Any

from paddle._earlier import retired_names
from paddle.trainer.PyDataProvider2 import dense_vector
from paddle.v2 import activation, attr, evaluator, layer, networks, optimizer, pooling

BaseActivation = activation.Base
LinearActivation = activation.Linear
IdentityActivation = activation.Identity
TanhActivation = activation.Tanh
SigmoidActivation = activation.Sigmoid
SoftmaxActivation = activation.Softmax
SequenceSoftmaxActivation = activation.SequenceSoftmax
ReluActivation = activation.Relu
BReluActivation = activation.BRelu
SoftReluActivation = activation.SoftRelu
STanhActivation = activation.STanh
AbsActivation = activation.Abs
SquareActivation = activation.Square
ExpActivation = activation.Exp
LogActivation = activation.Log
SqrtActivation = activation.Sqrt
ReciprocalActivation = activation.Reciprocal
SoftSignActivation = activation.SoftSign

ParameterAttribute = ParamAttr = attr.Param
ExtraLayerAttribute = ExtraAttr = attr.Extra
MaxPooling = pooling.Max
AvgPooling = pooling.Avg
L2Regularization = optimizer.L2Regularization
LayerOutput = layer.Layer

addto_layer = layer.addto
batch_norm_layer = layer.batch_norm
concat_layer = layer.concat
dropout_layer = layer.dropout
embedding_layer = layer.embedding
fc_layer = layer.fc
img_conv_layer = layer.img_conv
img_pool_layer = layer.img_pool
mixed_layer = layer.mixed
maxid_layer = layer.max_id
cross_entropy = layer.cross_entropy_cost
classification_cost = layer.classification_cost
mse_cost = layer.mse_cost
regression_cost = layer.regression_cost
square_error_cost = layer.square_error_cost
full_matrix_projection = layer.full_matrix_projection
identity_projection = layer.identity_projection
table_projection = layer.table_projection
classification_error_evaluator = evaluator.classification_error
img_conv_group = networks.img_conv_group
simple_img_conv_pool = networks.simple_img_conv_pool


def data_layer(name: str, size: int, **options: Any) -> layer.Layer:
    """A data layer of `size` floats. `paddle.v2.layer.data` takes the other input types."""
    return layer.data(name, dense_vector(size), **options)


__getattr__ = retired_names(__name__, "paddle.v2 or paddle.nn")
