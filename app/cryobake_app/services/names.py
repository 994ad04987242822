"""Names for what the service makes."""

from collections.abc import Callable
from itertools import count


def free_name(wanted: str, is_taken: Callable[[str], object]) -> str:
    """Return `wanted`, or else the first of "wanted 2", "wanted 3" and so on that is free."""
    names = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
    return next(name for name in names if not is_taken(name))
