"""The classes of a class-means or classification job."""

from typing import Annotated

from fastapi import Path, Query, Response

from cryobake_app.api.callers import Anyone
from cryobake_app.api.downloads import A_PICTURE
from cryobake_app.api.routing import area
from cryobake_app.schemas.jobs import ClassWeights, MeanKind, ParticleChoice
from cryobake_app.services import class_pictures

router = area("classes")


@router.get("/jobs/{job_id}/classes/{number}")
def get_class_weights(caller: Anyone, job_id: str, number: int) -> ClassWeights:
    """List a class's particles by falling weight."""
    return class_pictures.class_weights(caller, job_id, number)


@router.get("/jobs/{job_id}/pictures/{kind}/{index}", **A_PICTURE)
def get_mean_picture(
    caller: Anyone, job_id: str, kind: MeanKind, index: Annotated[int, Path(ge=0)]
) -> Response:
    """Draw a mean. `index` is the class's place in the result's `classes`, from 0."""
    png = class_pictures.mean_picture(caller, job_id, kind, index)
    return Response(png, media_type="image/png")


@router.get("/jobs/{job_id}/thumbnails", **A_PICTURE)
def get_thumbnails(
    caller: Anyone, job_id: str, choice: Annotated[ParticleChoice, Query()]
) -> Response:
    """Draw aligned, low-passed particles as squares, side by side."""
    png = class_pictures.particle_strip(caller, job_id, choice.particle)
    return Response(png, media_type="image/png")
