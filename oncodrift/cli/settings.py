"""The earlier name of ``shared_options``, until ``publish`` and ``serve`` have moved."""

from oncodrift.cli.shared_options import Config, LabelDelay, Shuffle, Token

__all__ = ["Config", "LabelDelay", "Shuffle", "Token"]
