"""Micrographs as tiles, and pick sets compared mark by mark."""

from typing import Annotated

from fastapi import Path, Query, Response

from cryobake_app.api.callers import Anyone
from cryobake_app.api.downloads import A_PICTURE
from cryobake_app.api.routing import area
from cryobake_app.schemas import viewer as schemas
from cryobake_app.schemas.viewer import LowPass, Pairing
from cryobake_app.services import overlays, previews

router = area("viewer")

Index = Annotated[int, Path(ge=0, le=10**6)]


@router.get("/micrographs/{micrograph_id}/tiles")
def get_pyramid(
    caller: Anyone, micrograph_id: str, low_pass: LowPass = "medium"
) -> schemas.Pyramid:
    """Say which levels of tiles a micrograph has."""
    return previews.pyramid(caller, micrograph_id, low_pass)


@router.get("/micrographs/{micrograph_id}/tiles/{level}/{column}/{row}", **A_PICTURE)
def get_tile(
    caller: Anyone,
    micrograph_id: str,
    level: Index,
    column: Index,
    row: Index,
    low_pass: LowPass = "medium",
) -> Response:
    """Draw one tile. 0/0/0 is the whole micrograph."""
    file = previews.tile(caller, micrograph_id, low_pass, level, column, row)
    return Response(file.read_bytes(), media_type="image/jpeg")


@router.get("/micrographs/{micrograph_id}/fates")
def get_fates(
    caller: Anyone, micrograph_id: str, pairing: Annotated[Pairing, Query()]
) -> schemas.Fates:
    """Say which picks of two sets are matched, missed and extra."""
    return overlays.fates(caller, micrograph_id, pairing)


@router.get("/datasets/{dataset_id}/disagreement")
def get_disagreement(
    caller: Anyone, dataset_id: str, pairing: Annotated[Pairing, Query()]
) -> schemas.Disagreement:
    """Count the picks on which two sets differ, for each micrograph."""
    return overlays.disagreement(caller, dataset_id, pairing)


@router.get("/pick-sets/{pick_set_id}/micrographs/{micrograph_id}/disputes")
def list_disputes(
    caller: Anyone, pick_set_id: str, micrograph_id: str, rivals: Annotated[schemas.Rivals, Query()]
) -> schemas.Disputes:
    """List the spots on which a set and some others differ, for review."""
    return overlays.disputes(caller, pick_set_id, micrograph_id, rivals)
