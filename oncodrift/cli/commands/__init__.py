"""The subcommands. Each declares its options, calls the API and prints.

They import anything heavy only when they run, so that ``--help`` is quick.
"""
