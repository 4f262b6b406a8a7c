"""The fields of v2's messages that its supported layers use. Others survive as unknown fields."""

from paddle._protobuf import Field, Label, messages


def _fields(label: Label, kind: str, **numbers: int) -> list[Field]:
    return [(label, kind, name, number) for name, number in numbers.items()]


_SCHEMA: dict[str, list[Field]] = {
    "ModelConfig": [
        ("required", "string", "type", 1, "nn"),
        ("repeated", "LayerConfig", "layers", 2),
        ("repeated", "ParameterConfig", "parameters", 3),
        *_fields("repeated", "string", input_layer_names=4, output_layer_names=5),
        ("repeated", "EvaluatorConfig", "evaluators", 6),
        ("repeated", "SubModelConfig", "sub_models", 8),
    ],
    "LayerConfig": [
        *_fields("required", "string", name=1, type=2),
        *_fields("optional", "uint64", size=3, height=50, width=51),
        *_fields("optional", "string", active_type=4, bias_parameter_name=6),
        ("repeated", "LayerInputConfig", "inputs", 5),
        *_fields("optional", "uint32", num_filters=7, beam_size=39),
        *_fields("optional", "bool", shared_biases=8, use_global_stats=46),
        *_fields("optional", "double", drop_rate=10, error_clipping_threshold=28),
        ("optional", "int32", "device", 12, -1),
        ("optional", "double", "coeff", 26, 1.0),
        ("optional", "double", "moving_average_fraction", 47, 0.9),
        ("optional", "uint64", "depth", 58, 1),
        ("optional", "double", "epsilon", 60, 1e-5),
    ],
    "LayerInputConfig": [
        ("required", "string", "input_layer_name", 1),
        ("optional", "string", "input_parameter_name", 2),
        ("optional", "ConvConfig", "conv_conf", 3),
        ("optional", "PoolConfig", "pool_conf", 4),
        ("optional", "ProjectionConfig", "proj_conf", 6),
        ("optional", "ImageConfig", "image_conf", 8),
    ],
    "ConvConfig": [
        *_fields("required", "uint32", filter_size=1, channels=2, stride=3, padding=4, groups=5),
        *_fields("required", "uint32", filter_channels=6, output_x=7, img_size=8),
        ("required", "bool", "caffe_mode", 9, True),
        *_fields("required", "uint32", filter_size_y=10, padding_y=11, stride_y=12),
        *_fields("optional", "uint32", output_y=13, img_size_y=14),
        ("optional", "uint32", "dilation", 15, 1),
        ("optional", "uint32", "dilation_y", 16, 1),
    ],
    "PoolConfig": [
        ("required", "string", "pool_type", 1),
        *_fields("required", "uint32", channels=2, size_x=3, stride=5, output_x=6, img_size=7),
        *_fields("optional", "uint32", padding=8, size_y=9, stride_y=10, output_y=11),
        *_fields("optional", "uint32", img_size_y=12, padding_y=13),
        ("optional", "bool", "exclude_mode", 19),
    ],
    "ImageConfig": [
        *_fields("required", "uint32", channels=2, img_size=8),
        ("optional", "uint32", "img_size_y", 9),
    ],
    "ProjectionConfig": [
        *_fields("required", "string", type=1, name=2),
        *_fields("required", "uint64", input_size=3, output_size=4),
    ],
    "EvaluatorConfig": [
        *_fields("required", "string", name=1, type=2),
        ("repeated", "string", "input_layers", 3),
        ("optional", "int32", "top_k", 13, 1),
    ],
    "SubModelConfig": [
        ("required", "string", "name", 1),
        *_fields("repeated", "string", layer_names=2, input_layer_names=3, output_layer_names=4),
        ("repeated", "string", "evaluator_names", 5),
        *_fields("optional", "bool", is_recurrent_layer_group=6, reversed=7),
    ],
    "ParameterConfig": [
        ("required", "string", "name", 1),
        ("required", "uint64", "size", 2),
        ("optional", "double", "learning_rate", 3, 1.0),
        *_fields("optional", "double", momentum=4, initial_mean=5, decay_rate=7, decay_rate_l1=8),
        ("optional", "double", "initial_std", 6, 0.01),
        ("repeated", "uint64", "dims", 9),
        ("optional", "int32", "device", 10, -1),
        ("optional", "int32", "initial_strategy", 11),
        ("optional", "int32", "num_batches_regularization", 13, 1),
        ("optional", "double", "gradient_clipping_threshold", 17),
        *_fields("optional", "bool", initial_smart=12, sparse_remote_update=16, is_static=18),
        *_fields("optional", "bool", sparse_update=22, is_shared=23),
    ],
}

MESSAGES = messages("paddle", _SCHEMA)
