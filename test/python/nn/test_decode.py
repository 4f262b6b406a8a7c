import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn

START, END = 0, 1


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        paddle.seed(3)
        self.embed, self.cell, self.head = nn.Embedding(5, 4), nn.GRUCell(4, 4), nn.Linear(4, 5)
        for parameter in self.parameters():
            nn.init.normal_(parameter)

    def forward(self, states, **options):
        decoder = nn.BeamSearchDecoder(self.cell, START, END, 3, self.embed, self.head)
        return nn.dynamic_decode(decoder, states, **options)

    def search(self, state, steps):
        """One sample's beams as (score, tokens), found one hypothesis at a time."""
        beams = [(0.0, [START], state[None])]
        for _ in range(steps):
            longer = []
            for score, tokens, hidden in beams:
                if tokens[-1] == END:
                    longer.append((score, [*tokens, END], hidden))
                    continue
                _, after = self.cell(self.embed(paddle.to_tensor(tokens[-1:])), hidden)
                logs = F.log_softmax(self.head(after))[0].tolist()
                longer += [(score + log, [*tokens, t], after) for t, log in enumerate(logs)]
            beams = sorted(longer, key=lambda beam: -beam[0])[:3]
        return [(score, tokens[1:]) for score, tokens, _ in beams]


def test_beam_search_finds_the_likeliest_sequences():
    model = Model()
    states = paddle.randn([4, 4])
    ids, final, lengths = model(states, max_step_num=5, return_length=True)
    assert ids.shape == [4, 6, 3] and final.finished.any()
    for row in range(4):
        scores, sequences = zip(*model.search(states[row], 6), strict=True)
        assert ids[row].T.tolist() == list(sequences)
        np.testing.assert_allclose(final.log_probs[row].numpy(), scores, rtol=1e-5)
        assert lengths[row].tolist() == [s.index(END) + 1 if END in s else 6 for s in sequences]


class Countdown(nn.decode.Decoder):
    def initialize(self, inits):
        return inits, inits, inits <= 0

    def step(self, time, inputs, states, by):
        return inputs * 10 + time, states - by, inputs - by, states == by


@pytest.mark.parametrize(("impute", "last"), [(False, [-2, 0]), (True, [0, 0])])
def test_decoding_stops_when_all_have_finished(impute, last):
    outputs, states, lengths = nn.dynamic_decode(
        Countdown(), paddle.to_tensor([1, 3]), None, True, impute, return_length=True, by=1
    )
    assert outputs.tolist() == [[10, 30], [1, 21], [-8, 12]]
    assert (states.tolist(), lengths.tolist()) == (last, [1, 3])


def test_tiling_repeats_each_sample():
    tiled = nn.BeamSearchDecoder.tile_beam_merge_with_batch(paddle.to_tensor([[1], [2]]), 2)
    assert tiled.tolist() == [[1], [1], [2], [2]]
