"""Activations. Each is a `name`, which becomes the `active_type` of a layer."""

from paddle._earlier import retired_names


class Base:
    name: str

    def __repr__(self) -> str:
        return self.name


class Identity(Base):
    name = ""


class Tanh(Base):
    name = "tanh"


class Sigmoid(Base):
    name = "sigmoid"


class Softmax(Base):
    name = "softmax"


class SequenceSoftmax(Base):
    name = "sequence_softmax"


class Relu(Base):
    name = "relu"


class BRelu(Base):
    name = "brelu"


class SoftRelu(Base):
    name = "softrelu"


class STanh(Base):
    name = "stanh"


class Abs(Base):
    name = "abs"


class Square(Base):
    name = "square"


class Exp(Base):
    name = "exponential"


class Log(Base):
    name = "log"


class Sqrt(Base):
    name = "sqrt"


class Reciprocal(Base):
    name = "reciprocal"


class SoftSign(Base):
    name = "softsign"


Linear = Identity

__getattr__ = retired_names(__name__, "paddle.nn.functional")
