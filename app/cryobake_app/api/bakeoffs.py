"""Hosted bakeoffs."""

from fastapi import Response

from cryobake.bakeoff.options import TableFormat, TableName
from cryobake_app.api.callers import Anyone, SignedIn
from cryobake_app.api.downloads import A_FILE, table_download
from cryobake_app.api.routing import area
from cryobake_app.schemas.bakeoffs import BakeoffView, Terms
from cryobake_app.services import bakeoffs

router = area("bakeoffs")


@router.put("/datasets/{dataset_id}/bakeoff")
def host_bakeoff(caller: SignedIn, dataset_id: str, body: Terms) -> BakeoffView:
    """Open a bakeoff on your dataset, or change its terms."""
    return bakeoffs.host_bakeoff(caller, dataset_id, body)


@router.get("/datasets/{dataset_id}/bakeoff")
def get_bakeoff(caller: Anyone, dataset_id: str) -> BakeoffView:
    """Give the terms and the leaderboard."""
    return bakeoffs.get_bakeoff(caller, dataset_id)


@router.delete("/datasets/{dataset_id}/bakeoff", status_code=204)
def delete_bakeoff(caller: SignedIn, dataset_id: str) -> None:
    """Stop hosting. Submissions become ordinary pick sets, and hidden references stay hidden."""
    bakeoffs.delete_bakeoff(caller, dataset_id)


@router.get("/datasets/{dataset_id}/bakeoff/tables/{table}", **A_FILE)
def download_bakeoff_table(
    caller: Anyone, dataset_id: str, table: TableName, format: TableFormat = "csv"
) -> Response:
    """Download the `leaderboard`, or its paired `differences`."""
    return table_download(bakeoffs.bakeoff_table(caller, dataset_id, table, format), table, format)
