import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import pickers
from tests.support.browser import choose, click, showing
from tests.support.servers import finished, ok
from tests.support.specimens import Specimen
from tests.support.uploads import (
    HEIGHT,
    WIDTH,
    contest,
    entrant,
    mrc_bytes,
    put_set,
    true_picks,
    tsv,
)

TRUTH = true_picks()


def test_a_newcomer_runs_a_comparison_from_files(page, tmp_path):
    for folder in ("images", "truth"):
        (tmp_path / folder).mkdir()
    for name, xy in TRUTH.items():
        noise = np.random.default_rng(0).normal(size=(HEIGHT, WIDTH))
        (tmp_path / f"images/{name}.mrc").write_bytes(mrc_bytes(noise))
        np.savetxt(tmp_path / f"truth/{name}.box", np.c_[xy - 10, np.full_like(xy, 20)], "%d")
    flipped = pickers.moved(entrant(TRUTH, 1), lambda xy: xy * [1, -1] + [0, HEIGHT - 1])
    (tmp_path / "flipped.tsv").write_text(tsv(flipped))
    (tmp_path / "broken.tsv").write_text("image_name\tx_coord\ty_coord\nmic_0\t1\toops\n")

    page.get_by_label("Name").fill("First try")
    page.get_by_label("Particle diameter").fill("20")
    click(page, "Create")
    choose(page, "micrographs", tmp_path / "images")
    expect(page.locator(".gallery img")).to_have_count(3)

    page.get_by_role("link", name="Pick sets").click()
    choose(page, "picks", tmp_path / "truth")
    expect(page.get_by_text("3 micrographs matched")).to_be_visible()
    page.get_by_label("Reference").check()
    click(page, "Save the role")
    expect(page.locator("h1")).to_contain_text("reference")

    click(page, "First try")
    choose(page, "picks", tmp_path / "broken.tsv")
    expect(page.get_by_role("alert")).to_contain_text("oops")
    choose(page, "picks", tmp_path / "flipped.tsv")
    click(page, "Correct them: mirror y")
    expect(page.locator("h1")).to_contain_text("frame corrected")
    click(page, "Submit")
    expect(page.locator("h1")).not_to_contain_text("draft")

    click(page, "First try")
    click(page, "Compare")
    click(page, "Start")
    page.wait_for_selector(".leaderboard")
    expect(page.locator(".chart")).to_have_count(3)
    page.get_by_text("Download the tables").click()
    with page.expect_download() as download:
        click(page, "matrix as LaTeX")
    assert "tabular" in download.value.path().read_text()
    page.get_by_title("flipped against truth").click()
    showing(page)
    assert int(page.locator("#matched").inner_text()) > 30


def test_a_consensus_is_made_and_a_wrong_option_is_shown_beside_its_field(page, server, person):
    page.goto(server.url + contest(person))
    click(page, "Consensus")
    page.get_by_text("More options").click()
    page.get_by_label("Radius (px)").fill("-1")
    click(page, "Start")
    expect(page.locator(".field .error")).to_contain_text("greater than 0")
    page.get_by_label("Radius (px)").fill("")
    page.get_by_label("truth").uncheck()
    click(page, "Start")
    page.get_by_role("link", name="Open the pick set").click()
    expect(page.get_by_label("Method")).to_have_value(re.compile("consensus of good, poor"))


def test_a_hosted_bakeoff_ranks_a_submission_and_its_next_version(page, server, person, tmp_path):
    dataset = contest(person)
    page.goto(f"{server.url}{dataset}/bakeoff")
    page.get_by_label("Deadline").fill("2999-01-01T12:00")
    click(page, "Open the bakeoff")
    expect(page.get_by_text("deadline 2999-01-01 12:00 UTC")).to_be_visible()
    click(page, "Enter picks")
    click(page, "poor")
    click(page, "Submit to the bakeoff")
    expect(page.get_by_role("alert")).to_contain_text("description")
    page.get_by_label("Method").fill("A simulated picker.")
    click(page, "Submit to the bakeoff")
    page.get_by_text("Submit a new version").click()
    (tmp_path / "better.tsv").write_text(tsv(entrant(TRUTH, 5)))
    choose(page, "version", tmp_path / "better.tsv")
    click(page, "Submit to the bakeoff")
    expect(page.locator("h1")).to_contain_text("submitted")
    page.goto(f"{server.url}{dataset}/bakeoff")
    expect(page.locator(".leaderboard tbody th").first).to_contain_text("poor v2", timeout=20_000)
    click(page, "Each submission against each reference")
    expect(page.locator("tbody tr")).to_have_count(2)


@pytest.mark.slow
def test_pickers_are_run_audited_cleaned_and_extracted(page, server, person, tmp_path):
    paths, truth = Specimen(side_px=512, snr=12).write(tmp_path, 4)
    body = {"name": "Specimen", "particle_diameter_px": 32, "pixel_size_angstrom": 5.6}
    dataset = f"/datasets/{ok(person.post('/datasets', json=body))['id']}"
    for path in paths.values():
        ok(person.put(f"{dataset}/micrographs/{path.name}", content=path.read_bytes()))
    ok(put_set(person, dataset, "truth", truth, reference=True))

    def run(*buttons):
        page.goto(server.url + dataset)
        for name in (*buttons, "Start"):
            click(page, name)

    run("truth", "Teach a picker")
    page.get_by_role("link", name="Download the model").wait_for()
    run("Audit")
    page.get_by_text("Purity, with no reference").wait_for(timeout=90_000)
    expect(page.get_by_text("look like particles").first).to_be_visible()
    run("Compare")
    page.locator(".leaderboard").get_by_text("Purity").wait_for()
    run("auto", "Clean")
    page.get_by_text("auto cleaned").wait_for(timeout=90_000)
    run("auto", "Extract")
    click(page, "Open auto particles")
    expect(page.get_by_role("link", name="Align and classify")).to_be_visible()


def test_names_stay_text_on_every_page(page, server, person):
    name = """<img src=x onerror=alert(1)>"'{id}&amp;"""
    dataset = contest(person, name=name, description=name)
    entry = ok(put_set(person, dataset, name, entrant(TRUTH, 7), description=name))
    job = finished(person, person.post(f"{dataset}/comparisons"))
    paths = ["/", dataset, f"/pick-sets/{entry['id']}", f"/jobs/{job['id']}", "/jobs"]
    for path in [*paths, f"{dataset}/viewer", f"{dataset}/run/picking"]:
        page.goto(server.url + path)
        expect(page.locator("main")).to_contain_text(name)
        expect(page.locator("img[src=x]")).to_have_count(0)
