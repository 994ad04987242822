"""Choices for reproducing the paper."""

from pydantic import Field

from cryobake.models import Options


class ReproduceOptions(Options):
    """How the paper's experiments are repeated."""

    repeats: int = Field(100, ge=2, le=10_000)
    """How many stacks are simulated for each condition. The paper has 100."""
    seed: int = Field(0, ge=0)
    """Seeds the simulations."""
