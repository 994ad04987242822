"""Choices for reading pick files. None is needed for files as the pickers write them."""

from pydantic import Field, field_validator

from cryobake.models import Options

_ROLES = ("micrograph", "x", "y", "score")


class ReadOptions(Options):
    """What a pick file cannot say for itself."""

    min_score: float | None = None
    """Leave out picks that score below this. Sets without scores are kept whole."""
    files: str | None = Field(default=None, min_length=1, max_length=200)
    """In a folder or an archive, read only the files that match this pattern, as in 'STAR/*'."""
    name_suffix: str | None = Field(default=None, min_length=1, max_length=200)
    """What follows the micrograph's name in each file's name, as in '_mymodel'."""
    columns: str | None = Field(default=None, max_length=200)
    """The columns of a table or SPIDER file without a header, as in 'skip,x,y,score'."""
    class_column: str | None = Field(default=None, min_length=1, max_length=200)
    """The column that gives each pick's class, as in 'rlnClassNumber'."""

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, value: str | None) -> str | None:
        if value is None:
            return None
        roles = value.lower().replace(" ", "").split(",")
        used = [role for role in roles if role != "skip"]
        if not {"x", "y"} <= set(used) <= set(_ROLES) or len(set(used)) < len(used):
            raise ValueError("name x and y once each; the others are micrograph, score and skip")
        return ",".join(roles)
