"""The service's configuration, from CRYOBAKE_* environment variables."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cryobake.errors import InputError
from cryobake.limits import Limit

UPLOAD_BYTES = Limit("CRYOBAKE_MAX_UPLOAD_BYTES", 200 * 10**9, "bytes in an upload")
JSON_BYTES = Limit("CRYOBAKE_MAX_JSON_BYTES", 16 * 10**6, "bytes in a JSON request")
QUEUED_JOBS = Limit("CRYOBAKE_MAX_QUEUED_JOBS", 500, "unfinished jobs per user")


class Settings(BaseSettings):
    """docs/deployment.md describes each setting."""

    model_config = SettingsConfigDict(env_prefix="CRYOBAKE_", env_ignore_empty=True)

    data_dir: Path = Field(Path("cryobake-data"), validate_default=True)
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    admin_token: SecretStr | None = None
    data_roots: Annotated[list[Path], NoDecode] = []
    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*/?$")
    public_url: str | None = None
    lease_s: float = Field(10, gt=0)
    max_attempts: int = Field(3, ge=1)
    part_pixels: int = Field(10**9, ge=1)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator("data_roots", mode="before")
    @classmethod
    def _split_like_path(cls, roots: Any) -> Any:
        return [r for r in roots.split(os.pathsep) if r] if isinstance(roots, str) else roots

    @field_validator("root_path")
    @classmethod
    def _no_trailing_slash(cls, path: str) -> str:
        return path.rstrip("/")

    @model_validator(mode="after")
    def _broker_needs_database(self) -> Self:
        if self.broker_url and not self.database_url:
            raise ValueError("CRYOBAKE_BROKER_URL needs CRYOBAKE_DATABASE_URL to be set too")
        return self


def load_settings(data_dir: Path | None = None) -> Settings:
    """Read the environment, naming the variable if one is wrong."""
    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        variable = "".join(f"CRYOBAKE_{name}: ".upper() for name in problem["loc"][:1])
        raise InputError(variable + problem["msg"].removeprefix("Value error, ")) from None
