"""Working through a large matrix in parts that stay in the processor's cache."""

from collections.abc import Iterator


def blocks(count: int, width: int, cells: int = 1 << 17, least: int = 1) -> Iterator[slice]:
    """Slices of ``count`` items, each ``width`` numbers wide, of about ``cells`` numbers in all."""
    step = max(least, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))
