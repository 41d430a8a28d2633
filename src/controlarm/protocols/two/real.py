"""The real data sets of protocol 2, by preset, and the controls that run on them alone."""

from controlarm.protocols.one import ONE
from controlarm.protocols.protocol import Control

DATA_SETS: dict[str, tuple[str, ...]] = dict.fromkeys(ONE.presets, ())
CONTROLS: tuple[Control, ...] = ()
