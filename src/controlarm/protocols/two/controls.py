"""The baselines of protocol 2."""

from controlarm.protocols.one import ONE

BASELINES = ONE.baselines
