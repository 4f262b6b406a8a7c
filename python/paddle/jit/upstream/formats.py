"""How PaddlePaddle's formats spell element types."""

# PIR's tag for each dtype's name.
PIR_TYPES = {
    "bool": "0.t_bool",
    "int8": "0.t_i8",
    "uint8": "0.t_ui8",
    "int16": "0.t_i16",
    "int32": "0.t_i32",
    "int64": "0.t_i64",
    "float16": "0.t_f16",
    "bfloat16": "0.t_bf16",
    "float32": "0.t_f32",
    "float64": "0.t_f64",
    "complex64": "0.t_c64",
    "complex128": "0.t_c128",
}
PIR_TENSOR = "0.t_dtensor"
PIR_VERSION = 4

# The name for each number of ProgramDesc's `VarType.Type`.
DESC_TYPES = {0: "bool", 1: "int16", 2: "int32", 3: "int64", 4: "float16", 5: "float32"}
DESC_TYPES |= {6: "float64", 20: "uint8", 21: "int8", 22: "bfloat16"}
DESC_TYPES |= {23: "complex64", 24: "complex128"}
