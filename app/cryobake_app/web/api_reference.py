"""The API reference, drawn from the OpenAPI description with no script from anywhere."""

from collections import defaultdict

from fastapi import APIRouter, Response

from cryobake_app.web.rendering import Visit

router = APIRouter()


@router.get("/docs")
def reference_page(visit: Visit) -> Response:
    description = visit.request.app.openapi()
    areas = defaultdict(list)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            areas[operation["tags"][0]].append(operation | {"method": method, "path": path})
    models = description["components"]["schemas"]
    return visit.page("api.html", about=description["info"], areas=areas, models=models)
