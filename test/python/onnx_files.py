"""Checks an exported file and runs it in onnxruntime."""

import numpy as np
import onnx
import onnxruntime

import paddle


class File:
    def __init__(self, path):
        self.path = str(path)
        onnx.checker.check_model(self.path, full_check=True)
        self.model = onnx.load(self.path, load_external_data=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.session = onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])

    def __call__(self, *inputs):
        names = [x.name for x in self.model.graph.input]
        arrays = [x.numpy() if isinstance(x, paddle.Tensor) else np.asarray(x) for x in inputs]
        return self.session.run(None, dict(zip(names, arrays, strict=True)))

    @property
    def operators(self):
        return [node.op_type for node in self.model.graph.node]

    def assert_matches(self, function, *inputs, tolerance=1e-5):
        """`tolerance` may be a dict with one for each dtype."""
        expected = function(*inputs)
        expected = expected if isinstance(expected, (list, tuple)) else [expected]
        for position, (got, tensor) in enumerate(zip(self(*inputs), expected, strict=True)):
            wanted, label = tensor.numpy(), f"output {position}"
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), label
            if wanted.dtype.kind != "f":
                np.testing.assert_array_equal(got, wanted, label)
                continue
            allowed = tolerance[wanted.dtype.name] if isinstance(tolerance, dict) else tolerance
            largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            np.testing.assert_allclose(got, wanted, allowed, allowed * largest, err_msg=label)


def export(folder, function, input_spec=None, **options):
    paddle.onnx.export(function, folder / "model", input_spec, **options)
    return File(folder / "model.onnx")
