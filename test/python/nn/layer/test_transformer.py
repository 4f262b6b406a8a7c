import numpy as np
import pytest
from scipy.special import softmax

import paddle
from paddle import nn

rng = np.random.default_rng(0)
TARGET, MEMORY = rng.normal(size=(2, 3, 8)), rng.normal(size=(2, 5, 8))
target, memory = paddle.to_tensor(TARGET), paddle.to_tensor(MEMORY)
ALLOWED = np.tri(3, 5, 1, dtype=bool)


def prepared(layer):
    paddle.seed(0)
    for parameter in layer.double().parameters():
        nn.initializer.Normal(std=0.5)(parameter)
    return layer.eval()


def affine(layer, x):
    return x @ layer.weight.numpy() + layer.bias.numpy()


def norm(layer, x):
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return x * layer.weight.numpy() + layer.bias.numpy()


def attend(layer, query, source, allowed=True):
    q, k, v = (
        affine(projection, x).reshape(2, -1, 2, 4)
        for projection, x in [(layer.q_proj, query), (layer.k_proj, source), (layer.v_proj, source)]
    )
    weights = softmax(np.where(allowed, np.einsum("bqhd,bkhd->bhqk", q, k) / 2, -np.inf), -1)
    heads = np.einsum("bhqk,bkhd->bqhd", weights, v)
    return affine(layer.out_proj, heads.reshape(query.shape)), weights


def block(layer, x, source=None, allowed=True):
    steps = [lambda x: attend(layer.self_attn, x, x, allowed)[0]]
    if source is not None:
        steps.append(lambda x: attend(layer.cross_attn, x, source, ALLOWED)[0])
    steps.append(lambda x: affine(layer.linear2, np.maximum(affine(layer.linear1, x), 0)))
    for index, step in enumerate(steps, 1):
        scale = getattr(layer, f"norm{index}")
        x = x + step(norm(scale, x)) if layer.normalize_before else norm(scale, x + step(x))
    return x


def assert_close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize(
    "mask", [ALLOWED, ALLOWED.astype("int64"), np.where(ALLOWED, 0, -np.inf).astype("float32")]
)
def test_attention_with_each_kind_of_mask(mask):
    layer = prepared(nn.MultiHeadAttention(8, 2, dropout=0.5))
    expected, weights = attend(layer, TARGET, MEMORY, ALLOWED)
    assert_close(layer(target, memory, memory, paddle.to_tensor(mask)), expected)
    layer.need_weights = True
    results = layer(target, memory, memory, paddle.to_tensor(mask))
    assert_close(results[0], expected)
    assert_close(results[1], weights)


def test_attention_dropout_acts_in_training():
    layer = prepared(nn.MultiHeadAttention(8, 2, dropout=0.5))
    assert not np.allclose(layer(target).numpy(), layer.train()(target).numpy())


def test_a_bool_mask_is_finite_in_float16():
    layer = nn.MultiHeadAttention(8, 2).half()
    output = layer(target.astype("float16"), attn_mask=paddle.to_tensor(np.tri(3, k=-1) > 0))
    assert np.isfinite(output.numpy()).all()


@pytest.mark.parametrize("normalize_before", [False, True])
def test_transformer(normalize_before):
    model = prepared(nn.Transformer(8, 2, 2, 2, 6, normalize_before=normalize_before))
    encoded, decoded = MEMORY, TARGET
    for layer in model.encoder.layers:
        encoded = block(layer, encoded)
    for layer in model.decoder.layers:
        decoded = block(layer, decoded, norm(model.encoder.norm, encoded), np.tri(3) > 0)
    causal = model.generate_square_subsequent_mask(3)
    output = model(memory, target, None, causal, paddle.to_tensor(ALLOWED))
    assert_close(output, norm(model.decoder.norm, decoded))


@pytest.mark.parametrize("decodes", [False, True])
def test_stepping_with_caches_equals_a_causal_pass(decodes):
    model = prepared(nn.Transformer(8, 2, 2, 2, 6))
    stack, context = (model.decoder, [memory]) if decodes else (model.encoder, [])
    whole = stack(target, *context, model.generate_square_subsequent_mask(3)).numpy()
    cache = stack.gen_cache(memory)
    for time in range(3):
        output, cache = stack(target[:, time : time + 1], *context, cache=cache)
        assert_close(output[:, 0], whole[:, time])


def test_stacked_layers_start_differently():
    first, second = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 6), 2).layers
    assert not np.array_equal(first.linear1.weight.numpy(), second.linear1.weight.numpy())


def test_attributes_go_to_their_blocks():
    layer = nn.Transformer(8, 2, 1, 1, 6, bias_attr=[True, False, True]).decoder.layers[0]
    linears = layer.self_attn.q_proj, layer.cross_attn.q_proj, layer.linear1
    assert [linear.bias is None for linear in linears] == [False, True, False]


def test_heads_must_divide_the_width():
    with pytest.raises(AssertionError, match="embed_dim=5"):
        nn.MultiHeadAttention(5, 2)
