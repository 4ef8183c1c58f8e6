"""Work in pieces, so that memory stays flat however large the job."""

from collections.abc import Iterator


def batches(total: int, size: int) -> Iterator[slice]:
    """Slices that cover `total` rows, `size` (at least 1) at a time."""
    size = max(size, 1)
    return (slice(first, min(first + size, total)) for first in range(0, total, size))
