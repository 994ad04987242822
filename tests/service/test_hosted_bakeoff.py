from types import SimpleNamespace

import pytest

from tests.support import pickers
from tests.support.servers import eventually, finished, ok, refused
from tests.support.uploads import HEIGHT, entrant, new_dataset, put_set, true_picks

TRUTH = true_picks()


@pytest.fixture
def hosted(embedded):
    organiser, player = embedded.person(), embedded.person()
    dataset = new_dataset(organiser, TRUTH.micrographs, visibility="public")
    ok(organiser.put(f"{dataset}/bakeoff", json={"submission_limit": 3}))
    truth = ok(put_set(organiser, dataset, "answers", TRUTH, hidden=True))
    return SimpleNamespace(organiser=organiser, player=player, dataset=dataset, truth=truth)


def submit(hosted, name, picks):
    return put_set(hosted.player, hosted.dataset, name, picks, description="A simulated picker.")


def board(hosted):
    def settled():
        view = ok(hosted.player.get(f"{hosted.dataset}/bakeoff"))
        return not view["is_updating"] and view

    return eventually(settled)


def test_the_leaderboard_follows_submissions_and_scores_only_new_pairs(hosted):
    ok(submit(hosted, "mine", entrant(TRUTH, 1, recall=0.5)))
    board(hosted)
    second = ok(submit(hosted, "mine", entrant(TRUTH, 2)))
    assert (second["name"], second["version"]) == ("mine v2", 2)
    view = board(hosted)
    assert [row["name"] for row in view["leaderboard"]["standings"]] == ["mine v2", "mine"]
    assert (view["submissions_left"], view["job_id"]) == (1, None)
    job_id = ok(hosted.organiser.get(f"{hosted.dataset}/bakeoff"))["job_id"]
    assert ok(hosted.organiser.get(f"/jobs/{job_id}"))["result"]["new_pairs"] == 1
    assert b"mine v2" in ok(hosted.player.get(f"{hosted.dataset}/bakeoff/tables/leaderboard"))


def test_a_submission_is_final_and_within_the_terms(hosted):
    player, dataset = hosted.player, hosted.dataset
    refused(put_set(player, dataset, "silent", entrant(TRUTH, 1)), 422, "description")
    for seed in range(3):
        entry = ok(submit(hosted, "mine", entrant(TRUTH, seed)))
    refused(submit(hosted, "mine", entrant(TRUTH, 9)), 409, "all 3")
    refused(player.patch(f"/pick-sets/{entry['id']}", json={"name": "new"}), 409, "cannot change")
    refused(player.delete(f"/pick-sets/{entry['id']}"), 403)
    ok(hosted.organiser.put(f"{dataset}/bakeoff", json={"deadline": "2020-01-01T00:00Z"}))
    refused(submit(hosted, "late", entrant(TRUTH, 9)), 409, "closed")


def test_a_hidden_truth_does_not_leak(hosted, embedded):
    player, organiser, dataset, id = (
        hosted.player,
        hosted.organiser,
        hosted.dataset,
        hosted.truth["id"],
    )
    mirrored = pickers.moved(TRUTH, lambda xy: xy * [1, -1] + [0, HEIGHT - 1])
    assert ok(submit(hosted, "probe", mirrored))["frame"]["state"] != "misfit"
    mine = ok(submit(hosted, "mine", entrant(TRUTH, 1)))
    both = {"sets": ["answers", "mine"]}
    compared = finished(organiser, organiser.post(f"{dataset}/comparisons", json=both))
    merged = finished(organiser, organiser.post(f"{dataset}/consensus", json=both))
    copied = ok(organiser.post(f"{dataset}/pick-sets", json={"name": "copy", "copy_of": id}))
    cut = finished(
        organiser, organiser.post(f"{dataset}/extractions", json={"pick_set": "answers"})
    )
    board(hosted)
    ranking = ok(organiser.get(f"{dataset}/bakeoff"))["job_id"]
    micrograph = ok(player.get(f"{dataset}/micrographs"))["items"][0]["id"]
    secrets = [
        *(f"/pick-sets/{each}" for each in (id, merged["result"]["pick_set_id"], copied["id"])),
        f"/pick-sets/{id}/export",
        f"/pick-sets/{id}/originals/{hosted.truth['originals'][0]['id']}",
        f"/pick-sets/{id}/micrographs/{micrograph}",
        f"/pick-sets/{mine['id']}/micrographs/{micrograph}/disputes?against={id}",
        f"/micrographs/{micrograph}/fates?truth={id}&test={mine['id']}",
        f"/micrographs/{micrograph}/fates?test={id}&truth={mine['id']}",
        f"{dataset}/disagreement?truth={id}&test={mine['id']}",
        *(f"/jobs/{each}" for each in (compared["id"], merged["id"], cut["id"], ranking)),
        f"/jobs/{compared['id']}/tables/micrographs",
        f"/stacks/{cut['result']['stack_id']}",
    ]
    for path in secrets:
        ok(organiser.get(path))
        refused(player.get(path), 404)
        refused(embedded.http().get(path), 401)
    assert {e["name"] for e in ok(player.get(f"{dataset}/pick-sets"))["items"]} == {"probe", "mine"}
    assert ok(player.get("/jobs", params={"dataset_id": dataset.split("/")[-1]}))["total"] == 0
    refused(player.post(f"{dataset}/comparisons", json=both), 422, "no pick set")
    refused(player.post(f"{dataset}/pickings", json={"examples": "answers"}), 422, "no pick set")
    refused(player.post(f"{dataset}/pick-sets", json={"name": "c", "copy_of": id}), 404)
    assert "per_micrograph" not in str(board(hosted))
    refused(player.get(f"{dataset}/bakeoff/tables/micrographs"), 422)
