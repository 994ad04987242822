import io
import zipfile

import pytest

from tests.support import pickers
from tests.support.servers import finished, ok, refused
from tests.support.uploads import HEIGHT, contest, entrant, new_dataset, put_set, true_picks, tsv

TRUTH = true_picks()


def listed(http, dataset):
    return {entry["name"]: entry for entry in ok(http.get(f"{dataset}/pick-sets"))["items"]}


def sheet_path(http, dataset, entry, index=0):
    micrograph = ok(http.get(f"{dataset}/micrographs"))["items"][index]
    return f"/pick-sets/{entry['id']}/micrographs/{micrograph['id']}"


def test_sending_a_file_again_changes_nothing(server):
    dataset = new_dataset(server.admin, TRUTH.micrographs)
    first, second = (ok(put_set(server.admin, dataset, "a", TRUTH)) for _ in range(2))
    assert first == second
    assert first["picks"] == len(TRUTH)
    assert len(first["report"]["matched"]) == 3


@pytest.mark.parametrize(
    ("filename", "content", "words"),
    [
        ("picks.tsv", "image_name\tx_coord\ty_coord\nmic_0\t1\tabc\n", "abc"),
        ("picks.tsv", "image_name\tx_coord\ty_coord\nelsewhere\t1\t2\n", "elsewhere"),
        ("picks.zip", "not a zip", "picks.zip"),
        ("picks.star", "", "picks.star"),
    ],
)
def test_a_bad_file_is_named_and_leaves_nothing(embedded, filename, content, words):
    http, dataset = embedded.admin, new_dataset(embedded.admin, TRUTH.micrographs)
    before = embedded.stored_files()
    answer = http.put(f"{dataset}/pick-sets/a", params={"filename": filename}, content=content)
    refused(answer, 422, words)
    assert filename in answer.json()["message"]
    assert str(embedded.data_dir) not in answer.text
    assert not listed(http, dataset)
    assert set(embedded.stored_files()) <= set(before)


def test_picks_can_come_before_their_micrographs_and_be_appended(admin):
    first, second, _ = TRUTH.micrographs
    dataset = new_dataset(admin)
    ok(put_set(admin, dataset, "a", TRUTH.renamed({first: first})))
    ok(put_set(admin, dataset, "b", TRUTH))
    job = finished(admin, admin.post(f"{dataset}/comparisons"))
    grown = ok(put_set(admin, dataset, "a", TRUTH.renamed({second: second}), if_exists="append"))
    assert grown["picks"] == len(TRUTH.on(first)) + len(TRUTH.on(second))
    assert ok(admin.get(f"/jobs/{job['id']}"))["outdated"] == ["The pick set a has changed."]


def test_a_mirrored_set_is_corrected_in_one_step_and_its_original_kept(admin):
    dataset = contest(admin)
    mirrored = pickers.moved(TRUTH, lambda xy: xy.round() * [1, -1] + [0, HEIGHT - 1])
    entry = ok(put_set(admin, dataset, "flipped", mirrored))
    assert entry["frame"]["state"] == "misfit"
    named = {"sets": ["truth", "flipped"]}
    refused(admin.post(f"{dataset}/comparisons", json=named), 409, "another frame")

    ok(admin.post(f"/pick-sets/{entry['id']}/frame", json={"action": "accept"}))
    job = finished(admin, admin.post(f"{dataset}/comparisons", json=named))
    assert job["result"]["pairs"][0]["f1"] == 1
    original = f"/pick-sets/{entry['id']}/originals/{entry['originals'][0]['id']}"
    assert ok(admin.get(original)).decode() == tsv(mirrored)


@pytest.mark.parametrize("format", ["star", "box", "tsv", "csv", "txt"])
def test_an_export_uploads_as_the_same_picks(admin, format):
    dataset = contest(admin)
    good = listed(admin, dataset)["good"]
    file = admin.get(f"/pick-sets/{good['id']}/export", params={"format": format}).content
    filename = "again.zip" if zipfile.is_zipfile(io.BytesIO(file)) else f"again.{format}"
    ok(admin.put(f"{dataset}/pick-sets/again", params={"filename": filename}, content=file))
    rules = {"sets": ["good", "again"], "radius_px": 0.6, "border_px": 0}
    assert (
        finished(admin, admin.post(f"{dataset}/comparisons", json=rules))["result"]["pairs"][0][
            "f1"
        ]
        == 1
    )


def test_a_consensus_is_an_ordinary_set(server):
    http, dataset = server.admin, contest(server.admin)
    result = finished(http, http.post(f"{dataset}/consensus"))["result"]
    assert listed(http, dataset)["consensus"]["picks"] == result["picks"]
    assert result["picks"] == pytest.approx(len(TRUTH), rel=0.1)


def test_hand_edits_are_saved_and_never_overwrite_unseen_work(server):
    http, dataset = server.admin, contest(server.admin)
    source = listed(http, dataset)["good"]
    copy = ok(http.post(f"{dataset}/pick-sets", json={"name": "mine", "copy_of": source["id"]}))
    path = sheet_path(http, dataset, copy)
    loaded = ok(http.get(path))
    added = [{"x": 50.5, "y": 60}, {"x": 90, "y": 90, "rejection": "ice"}]
    edit = loaded | {"marks": loaded["marks"] + added}
    saved = ok(http.put(path, json=edit))
    assert ok(http.put(path, json=edit)) == saved  # its answer may have been lost
    refused(http.put(path, json=loaded | {"marks": []}), 409, "changed elsewhere")
    assert ok(http.get(path))["version"] == saved["version"]
    assert listed(http, dataset)["mine"]["picks"] == source["picks"] + 1
    ok(http.put(path, json=saved | {"marks": []}))
    assert listed(http, dataset)["mine"]["picks"] == source["picks"] - len(loaded["marks"])


def test_masks_unsure_picks_and_reasons_reach_the_verdict(admin):
    dataset = new_dataset(admin, ["one"])
    truth = ok(admin.post(f"{dataset}/pick-sets", json={"name": "truth"}))
    path = sheet_path(admin, dataset, truth)
    marks = [
        {"x": 50, "y": 50, "particle_class": "side"},
        {"x": 100, "y": 50, "confidence": "unsure"},
        {"x": 150, "y": 50, "rejection": "ice"},
    ]
    masks = [{"points": [[300, 300]], "radius_px": 30}]
    ok(admin.put(path, json=ok(admin.get(path)) | {"marks": marks, "masks": masks}))
    ok(admin.put(f"/pick-sets/{truth['id']}/role", json={"reference": True}))
    rows = "micrograph,x,y\none,51,50\none,101,50\none,151,50\none,305,300\n"
    test = ok(admin.put(f"{dataset}/pick-sets/test?filename=picks.csv", content=rows))

    card = finished(admin, admin.post(f"{dataset}/comparisons"))["result"]["scorecards"]["test"]
    assert (card["scores"]["test_picks"], card["scores"]["false_positives"]) == (2, 1)
    assert card["false_positives_by_reason"]["ice"] == 1
    assert card["recall_by_class"]["side"]["recall"] == 1
    pairing = {"truth": truth["id"], "test": test["id"]}
    assert ok(admin.get(f"/micrographs/{path.split('/')[-1]}/fates", params=pairing)) == {
        "truth": ["matched", "not_counted", "not_counted"],
        "test": ["matched", "not_counted", "unmatched", "not_counted"],
    }


def test_disagreement_adds_up_to_the_comparison(admin):
    dataset = contest(admin)
    sets = listed(admin, dataset)
    pairing = {"truth": sets["truth"]["id"], "test": sets["poor"]["id"]}
    counts = ok(admin.get(f"{dataset}/disagreement", params=pairing))["by_micrograph"]
    scores = finished(admin, admin.post(f"{dataset}/comparisons"))["result"]["scorecards"]["poor"][
        "scores"
    ]
    assert sum(counts.values()) == scores["false_negatives"] + scores["false_positives"]


def test_a_replaced_set_keeps_its_name_and_frees_its_old_files(admin):
    dataset = new_dataset(admin, TRUTH.micrographs)
    first = ok(put_set(admin, dataset, "a", TRUTH))
    refused(put_set(admin, dataset, "a", entrant(TRUTH, 1), if_exists="refuse"), 409, "already")
    second = ok(put_set(admin, dataset, "a", entrant(TRUTH, 1)))
    assert (second["id"], len(second["originals"])) == (first["id"], 1)
    assert second["picks"] == len(entrant(TRUTH, 1))
