"""Has Paddle 1.8 save small programs as folders: `python write_fluid.py FOLDER`. See README.md."""

import os
import sys
from pathlib import Path

import numpy as np

from paddle import fluid
from paddle.fluid import layers as L

SHAPES = [(1, 4, 4, 6), (2, 4, 6, 4)]


def weight(*shape):
    initializer = fluid.initializer.Uniform(-1, 1)
    return L.create_parameter(list(shape), "float32", default_initializer=initializer)


def biased():
    return fluid.ParamAttr(initializer=fluid.initializer.Uniform(-1, 1))


def corner(x):
    return L.reshape(x[0, :, 0, :4], [4, 4])


def network(x):
    y = L.batch_norm(L.conv2d(x, 4, 3, padding=1, bias_attr=biased()), "relu", bias_attr=biased())
    y = L.affine_channel(L.conv2d(y, 4, 1, groups=4, use_cudnn=False), weight(4), weight(4))
    pooled = L.dropout(L.pool2d(y, pool_type="avg", global_pooling=True), 0.25)
    gated = L.elementwise_mul(y, L.fc(pooled, 4, act="sigmoid", bias_attr=biased()), axis=0)
    wider = L.conv2d_transpose(gated, 1, filter_size=2, stride=2, bias_attr=biased())
    relu = {"activation_type": "relu"}
    fused = x.block.create_var(dtype="float32")
    operands = {"Input": pooled, "W": weight(4, 2), "Bias": weight(2)}
    x.block.append_op(type="fc", inputs=operands, outputs={"Out": fused}, attrs=relu)
    return [
        L.fc(pooled, 3, act="softmax"),
        fused,
        wider,
        L.lrn(x, 3, 1.0, 0.1),
        L.shuffle_channel(x, 2),
    ]


def activations(x):
    y = corner(x) * 4
    tuned = [L.relu6(y, 2), L.swish(y, 2), L.hard_swish(y, 4, 5, 2), L.brelu(y, -1, 2)]
    plain = [L.hard_sigmoid(y), L.leaky_relu(y), L.soft_relu(y, 3), L.gelu(y), L.softplus(y)]
    learned = [L.prelu(x, "channel"), L.prelu(L.reshape(y, [1, 2, 2, 4]), "element")]
    return [*tuned, *plain, *learned, L.l2_normalize(y, 1), L.layer_norm(y), L.pow(y, 2.0)]


def reducing(x):
    y = corner(x)
    whole = [L.mean(x), L.reduce_sum(x), L.reduce_max(y[0]), y[0][1]]
    whole += [test(x).astype("int32") for test in (L.isfinite, L.has_nan, L.has_inf)]
    scans = [L.cumsum(y, 1, True, True), L.cumsum(y), *L.topk(y, 2), L.argmax(y, 1)]
    products = [L.matmul(y, y, True, False, 0.5), L.mul(x[:, :, 0, 0], weight(4, 2, 3))]
    return [*whole, *scans, *products, L.sums([y, y]), L.concat([L.mean(y), L.reduce_min(y)])]


def rounding(x):
    halves, n = L.floor(corner(x) * 4) / 2, L.shape(x)[0]
    a, b = (halves * 2).astype("int32"), L.assign(np.array([2, -2, 3, -3], "int32"))
    two = L.fill_constant([1], "int32", 2)
    return [a // b, a % b, (n - 4) // two, (n - 4) % two, halves % (halves * 0 + 2)]


def moving(x):
    y, shape = corner(x), L.shape(x)
    ids = L.assign(np.array([[2], [0], [3]], "int32")).astype("int64")
    looked_up = [L.embedding(ids, [4, 3], padding_idx=0), L.one_hot(ids, 4), L.gather(y, ids)]
    shaped = [L.flatten(x, 2), L.reshape(x, [shape[0], -1, shape[3]]), L.expand(y, [shape[0], 2])]
    padded = [L.pad2d(x, [1, 0, 2, 1], mode) for mode in ("constant", "reflect", "edge")]
    filled = [L.fill_constant_batch_size_like(x, [-1, 2], "float32", 1.5), L.zeros_like(y)]
    parts = [
        *L.split(x, [1, 3], 1),
        L.reverse(y, 0),
        L.expand_as(y[:2], y),
        L.squeeze(x[:, :1], [1]),
    ]
    return [*looked_up, *shaped, *padded, *filled, *parts]


def resizing(x):
    x, size = x[:, :1], L.shape(x)[2:4]
    nearest = [L.resize_nearest(x, scale=2.0), L.resize_nearest(x, [7, 3], align_corners=False)]
    smooth = [
        L.resize_bilinear(x, size * 2),
        L.resize_bilinear(x, [size[0], 5], align_corners=False),
    ]
    return [*nearest, *smooth, L.resize_bilinear(x, scale=1.3, align_corners=False, align_mode=0)]


def detecting(x):
    sizes = L.transpose(L.reshape(L.sigmoid(x), [0, 4, -1]), [0, 2, 1]) * 4
    boxes = L.concat([sizes[:, :, :2], sizes[:, :, :2] + sizes[:, :, 2:]], 2)
    scores = L.reshape(L.sigmoid(x[:, :3]), [0, 3, -1])
    anchors = L.anchor_generator(x[:, :, :2, :2], [32.0, 64.0], [0.5, 1.0], stride=[16.0, 16.0])
    return [L.multiclass_nms(boxes, scores, 0.4, 10, 8), *anchors]


def controlling(x):
    y = L.cond(L.shape(x)[0] > 1, lambda: x[:, 0] * 2, lambda: x[:, 1])
    rate = L.fill_constant([1], "float32", 1.0)
    with L.Switch() as switch:
        with switch.case(L.shape(x)[2] > 4):
            L.assign(L.fill_constant([1], "float32", 0.5), rate)
        with switch.default():
            L.assign(rate + 2, rate)
    i, limit = L.zeros([1], "int64"), L.shape(x)[3].astype("int64")
    array, goes_on = L.array_write(y, i), L.less_than(i, limit)
    with L.While(goes_on).block():
        last = L.array_read(array, i)
        L.array_write(last * rate + y, L.increment(i), array)
        L.less_than(i, limit, cond=goes_on)
    return [L.array_read(array, i), L.tensor_array_to_tensor(array, 1)[0], i]


def export(folder, function):
    program, startup = fluid.Program(), fluid.Program()
    startup.random_seed = 1
    with fluid.program_guard(program, startup), fluid.unique_name.guard():
        outputs = function(fluid.data("x", [None, 4, None, None]))
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(startup)
    joined = {"params_filename": "__params__"} if function is activations else {}
    fluid.io.save_inference_model(folder, ["x"], outputs, executor, program, **joined)
    # Call stacks are most of the file, and name this machine's folders.
    saved = fluid.proto.framework_pb2.ProgramDesc.FromString(Path(folder, "__model__").read_bytes())
    for attribute in (a for block in saved.blocks for op in block.ops for a in op.attrs):
        if attribute.name == "op_callstack":
            attribute.ClearField("strings")
    Path(folder, "__model__").write_bytes(saved.SerializeToString())
    program, _, fetches = fluid.io.load_inference_model(folder, executor, **joined)
    cases = {}
    for i, shape in enumerate(SHAPES):
        cases[f"input_{i}"] = x = np.random.RandomState(i).randn(*shape).astype("float32")
        for j, y in enumerate(executor.run(program, {"x": x}, fetches, return_numpy=False)):
            cases[f"output_{i}_{j}"] = np.array(y)
    np.savez(os.path.join(folder, "cases.npz"), **cases)


CASES = network, activations, reducing, rounding, moving, resizing, detecting, controlling
for function in CASES:
    with fluid.scope_guard(fluid.Scope()):
        export(os.path.join(sys.argv[1], function.__name__), function)
