"""Two forecasters with a fixed lookback: DLinear, and a network inside RevIN.

controlarm check examples/lookback.py:dlinear
controlarm audit examples/lookback.py:revin
"""

import torch
from torch import nn

import controlarm as ca

LOOKBACK, HORIZON = 24, 24


class DLinear(nn.Module):
    """One linear map over time for a moving average, and one for the rest. No variable sees another."""

    def __init__(self, span=25):
        super().__init__()
        self.average = nn.Sequential(nn.ReplicationPad1d(span // 2), nn.AvgPool1d(span, stride=1))
        self.of_trend, self.of_rest = nn.Linear(LOOKBACK, HORIZON), nn.Linear(LOOKBACK, HORIZON)

    def forward(self, x):
        trend = self.average(x.mT)
        return (self.of_trend(trend) + self.of_rest(x.mT - trend)).mT


class Mixer(nn.Module):
    """A convolution across the variables, then a linear map over time."""

    def __init__(self, variables, reach=3):
        super().__init__()
        self.across = nn.Conv1d(variables, variables, reach)
        self.over_time = nn.Linear(LOOKBACK - reach + 1, HORIZON)

    def forward(self, x):
        return self.over_time(self.across(x.mT)).mT


class RevIN(nn.Module):
    """Standardises each window, applies a learnt gain and shift, and undoes both on the core's forecast."""

    def __init__(self, variables, core):
        super().__init__()
        self.core = core
        self.gain, self.shift = nn.Parameter(torch.ones(variables)), nn.Parameter(torch.zeros(variables))

    def forward(self, x):
        mean = x.mean(dim=1, keepdim=True).detach()
        spread = (x.var(dim=1, keepdim=True, correction=0) + 1e-5).sqrt().detach()
        forecast = self.core((x - mean) / spread * self.gain + self.shift)
        return (forecast - self.shift) / self.gain * spread + mean


dlinear = ca.readout(lambda variables: DLinear(), lookback=LOOKBACK)
revin = ca.readout(lambda variables: RevIN(variables, Mixer(variables)), lookback=LOOKBACK)
