"""A small attention forecaster, audited through its Jacobian.

controlarm audit examples/attention.py:method
"""

import torch
from torch import nn

import controlarm as ca


class Attention(nn.Module):
    """Each row attends to itself and the rows before it. A head learns how far back to look."""

    def __init__(self, variables, width=32, heads=4, reach=8):
        super().__init__()
        self.w_in = nn.Linear(variables, width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.w_out = nn.Linear(width, variables)
        self.lag_bias = nn.Parameter(4 * torch.eye(heads, reach))

    def forward(self, x):
        h = self.w_in(x)
        heads, reach = self.lag_bias.shape
        query, key, value = self.query_key_value(h).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        time = torch.arange(x.shape[1], device=x.device)
        lag = time[:, None] - time
        bias = self.lag_bias[:, lag.clamp(0, reach - 1)].masked_fill((lag < 0) | (lag >= reach), -torch.inf)
        attended = nn.functional.scaled_dot_product_attention(query, key, value, attn_mask=bias)
        return self.w_out(h + self.mix(attended.transpose(1, 2).flatten(2)))


method = ca.readout(Attention, signal="jacobian")
