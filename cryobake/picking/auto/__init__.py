"""The default picker."""

from cryobake.picking.log import find, teach

__all__ = ["find", "teach"]
