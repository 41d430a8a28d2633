"""An adapter for the Informer family, whose `forward` takes four arguments.

controlarm audit examples/informer.py:method

`Model` is a small stand-in with that interface. Import your own model in its place, and give it its settings in `make`.
"""

from types import SimpleNamespace

import torch
from torch import nn

import controlarm as ca

SEQ_LEN, LABEL_LEN, PRED_LEN = 12, 6, 4


class FourArguments(nn.Module):
    """Calls `model(x_enc, x_mark_enc, x_dec, x_mark_dec)` on one `(batch, time, K)` tensor."""

    def __init__(self, model, label_len, pred_len, calendar_features=4):
        super().__init__()
        self.model, self.label_len, self.pred_len, self.features = model, label_len, pred_len, calendar_features

    def forward(self, x):
        batch, rows, variables = x.shape
        # The decoder gets the last known rows, then zeros in place of the rows to forecast.
        x_dec = torch.cat([x[:, rows - self.label_len :], x.new_zeros(batch, self.pred_len, variables)], dim=1)
        # A method gets no dates, so the calendar features are all 0.
        x_mark_enc, x_mark_dec = (x.new_zeros(batch, part.shape[1], self.features) for part in (x, x_dec))
        output = self.model(x, x_mark_enc, x_dec, x_mark_dec)
        if isinstance(output, tuple):  # With `output_attention`, the attention maps come second.
            output = output[0]
        return output[:, -self.pred_len :]  # Some models also return the known rows. Step 0 must be the next row.


class Embedding(nn.Module):
    def __init__(self, variables, width, rows):
        super().__init__()
        self.values, self.calendar = nn.Linear(variables, width), nn.Linear(4, width)
        self.position = nn.Parameter(torch.randn(rows, width))

    def forward(self, x, marks):
        return self.values(x) + self.calendar(marks) + self.position


class Model(nn.Module):
    """The rows to forecast attend to the embedded past, all in one pass."""

    def __init__(self, configs):
        super().__init__()
        self.past = Embedding(configs.enc_in, configs.d_model, configs.seq_len)
        self.future = Embedding(configs.dec_in, configs.d_model, configs.label_len + configs.pred_len)
        self.attention = nn.MultiheadAttention(configs.d_model, configs.n_heads, batch_first=True)
        self.projection = nn.Linear(configs.d_model, configs.c_out)

    def forward(self, x_enc, x_mark_enc, x_dec, x_mark_dec):
        past, future = self.past(x_enc, x_mark_enc), self.future(x_dec, x_mark_dec)
        attended, maps = self.attention(future, past, past)
        return self.projection(future + attended), maps


def make(variables):
    sizes = {"enc_in": variables, "dec_in": variables, "c_out": variables, "d_model": 32, "n_heads": 4}
    configs = SimpleNamespace(seq_len=SEQ_LEN, label_len=LABEL_LEN, pred_len=PRED_LEN, **sizes)
    return FourArguments(Model(configs), LABEL_LEN, PRED_LEN)


method = ca.readout(make, lookback=SEQ_LEN)
