"""Cancer subtype calls from streams of gene-expression profiles."""

__version__ = "0.2.0"
