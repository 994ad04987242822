import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import choose, click, showing
from tests.support.servers import eventually, ok
from tests.support.uploads import contest, mrc_bytes, new_dataset

SPOT = (1733, 211)
"""The centre of a dark square, on an image that takes several tiles."""


def spotted(format):
    pixels = np.random.default_rng(0).normal(200, 2, (900, 2300))
    pixels[SPOT[1] - 4 : SPOT[1] + 5, SPOT[0] - 4 : SPOT[0] + 5] = 0
    if format == "mrc":
        return mrc_bytes(pixels)
    Image.fromarray(pixels[::-1].astype(np.uint8)).save(png := io.BytesIO(), "png")
    return png.getvalue()


def stage_pixels(page):
    return np.array(Image.open(io.BytesIO(page.locator("#stage").screenshot())).convert("RGB"), int)


def dark_spot(page):
    """Find the square on the screen, without asking the page where anything is."""
    pixels = stage_pixels(page)
    pixels[-60:] = 255  # the scale bar
    grey = np.ptp(pixels, axis=2) == 0
    dark = (grey & (pixels[..., 0] < 12)).astype(np.float32)
    y, x = np.nonzero(dark)
    return len(x) and {"x": np.median(x) + 0.5, "y": np.median(y) + 0.5}


class Picking:
    """A new set by hand, open in the viewer."""

    def __init__(self, page, server, person, dataset, start="No picks"):
        self.page, self.person = page, person
        page.goto(server.url + dataset)
        page.get_by_label("Name of the new set").fill("by hand")
        page.get_by_label("Start from").select_option(label=start)
        click(page, "Start picking")
        showing(page)
        entry = ok(person.get(f"{dataset}/pick-sets?q=by hand"))["items"][0]
        micrograph = ok(person.get(f"{dataset}/micrographs"))["items"][0]
        self.path = f"/pick-sets/{entry['id']}/micrographs/{micrograph['id']}"

    def click(self, x, y, page=None, **how):
        (page or self.page).locator("#stage").click(position={"x": x, "y": y}, **how)

    def drag(self, *spots):
        box, mouse = self.page.locator("#stage").bounding_box(), self.page.mouse
        for place, (x, y) in enumerate(spots):
            mouse.move(box["x"] + x, box["y"] + y, steps=4)
            if place == 0:
                mouse.down()
        mouse.up()

    def saved(self, page=None):
        expect((page or self.page).locator("#saved")).to_have_text("saved", timeout=10_000)
        return ok(self.person.get(self.path))


@pytest.fixture
def picking(page, server, person):
    return Picking(page, server, person, new_dataset(person, ["one", "two"]))


@pytest.mark.parametrize("format", ["mrc", "png"])
def test_a_click_on_a_known_spot_stores_its_coordinates_at_every_zoom(page, server, person, format):
    dataset = new_dataset(person)
    ok(person.put(f"{dataset}/micrographs/spotted.{format}", content=spotted(format)))
    picking = Picking(page, server, person, dataset)
    address = page.url.split("?")[0] + "?edit=by+hand&low_pass=none"
    for zoom in (0.4, 1, 3, 12):
        page.goto(f"{address}&x={SPOT[0] - 150 / zoom}&y={SPOT[1] + 90 / zoom}&zoom={zoom}")
        showing(page)
        page.wait_for_load_state("networkidle")
        picking.click(**eventually(lambda: dark_spot(page)))
        (mark,) = picking.saved()["marks"]
        assert (mark["x"], mark["y"]) == pytest.approx(SPOT, abs=0.15 + 1.2 / zoom)
        page.keyboard.press("Control+z")
        assert not picking.saved()["marks"]


def test_picks_are_moved_labelled_deleted_and_painted_out(picking):
    page = picking.page
    picking.click(300, 400)
    picking.click(500, 400)
    page.get_by_label("Confidence").select_option("unsure")
    page.get_by_label("Class").fill("top")
    page.get_by_label("Class").press("Tab")
    first, second = picking.saved()["marks"]
    assert (first["confidence"], second["confidence"], second["particle_class"]) == (
        "",
        "unsure",
        "top",
    )

    picking.drag((300, 400), (300, 300))
    moved = picking.saved()["marks"][0]
    assert moved["x"] == first["x"]
    assert moved["y"] > first["y"] + 50
    picking.click(500, 400, button="right")
    assert len(picking.saved()["marks"]) == 1
    click(page, "Undo")
    assert picking.saved()["marks"] == [moved, second]
    click(page, "Redo")

    page.get_by_label("Paint out").check()
    picking.drag((600, 300), (700, 500))
    assert len(picking.saved()["masks"]) == 1
    page.get_by_label("Erase paint").check()
    picking.click(650, 400)
    sheet = picking.saved()
    assert (sheet["marks"], sheet["masks"]) == ([moved], [])


def test_picks_made_offline_survive_even_a_closed_tab(picking):
    page, context = picking.page, picking.page.context
    context.set_offline(True)
    picking.click(300, 400)
    expect(page.locator("#saved")).to_contain_text("offline")
    context.set_offline(False)
    assert len(picking.saved()["marks"]) == 1

    context.set_offline(True)
    picking.click(500, 400)
    expect(page.locator("#saved")).to_contain_text("offline")
    address, later = page.url, context.new_page()
    page.close()
    context.set_offline(False)
    later.goto(address)
    assert len(picking.saved(later)["marks"]) == 2


def test_a_second_tab_never_overwrites_the_first(picking):
    other = picking.page.context.new_page()
    other.goto(picking.page.url)
    showing(other)
    picking.click(300, 400)
    kept = picking.saved()["marks"]
    picking.click(500, 400, other)
    expect(other.locator("#conflict")).to_be_visible()
    assert ok(picking.person.get(picking.path))["marks"] == kept
    click(other, "Keep both sets of changes")
    assert len(picking.saved(other)["marks"]) == 2


def test_disputed_picks_are_reviewed_by_key(page, server, person):
    picking = Picking(page, server, person, contest(person), start="good")
    page.locator("#sets").get_by_label("poor").check()
    click(page, "Review disputes")
    expect(page.locator("#cutouts figure").first).to_be_focused()
    disputed = page.locator("#cutouts figure").count()
    page.keyboard.type("aaru")
    click(page, "Close")
    labels = [mark["rejection"] or mark["confidence"] for mark in picking.saved()["marks"]]
    assert sorted(filter(None, labels)) == ["certain", "certain", "junk", "unsure"]
    click(page, "Review disputes")
    expect(page.locator("#cutouts figure")).to_have_count(disputed - 4)
    page.keyboard.press("n")
    expect(page.locator("#review-title")).to_contain_text("mic_1")


def test_two_sets_are_compared_live_and_the_url_holds_the_view(page, server, person):
    dataset = contest(person)
    page.goto(f"{server.url}{dataset}/viewer?truth=truth&test=poor")
    showing(page, "mic_0.mrc")
    page.keyboard.press("ArrowRight")
    showing(page, "mic_1.mrc")

    extra = page.locator("#extra").inner_text()
    slider = page.locator("#slider")
    slider.click(position={"x": slider.bounding_box()["width"] / 2, "y": 8})
    expect(page.locator("#extra")).not_to_have_text(extra)
    assert int(page.locator("#extra").inner_text()) < int(extra)
    page.get_by_label("most disputed").check()
    expect(page.locator("#micrograph option").first).to_contain_text("·")
    counts = [int(text.split()[0]) for text in page.locator("#micrograph option").all_inner_texts()]
    assert counts == sorted(counts, reverse=True)
    showing(page, page.locator("#micrograph option").first.inner_text().split()[-1])

    page.get_by_label("Contrast").fill("0.8")
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -400)
    page.wait_for_url("**/*zoom=*")
    before = stage_pixels(page)
    page.reload()
    showing(page)
    assert np.abs(stage_pixels(page) - before).mean() < 0.5
    with page.expect_download() as download:
        click(page, "Save as PNG")
    assert np.array(Image.open(download.value.path())).shape[:2] == before.shape[:2]


def test_the_other_exposure_of_a_pair_is_one_key_away(page, server, person, tmp_path):
    dataset = new_dataset(person, ["field_far"])
    (tmp_path / "field_near.mrc").write_bytes(mrc_bytes(np.ones((400, 600))))
    page.goto(f"{server.url}{dataset}/micrographs")
    page.get_by_text("Add the other exposures").click()
    page.get_by_label("Their names end in").fill("near.mrc")
    page.get_by_label("where their partners").fill("far.mrc")
    choose(page, "pairs", tmp_path / "field_near.mrc")
    expect(page.get_by_text("· pair")).to_be_visible()
    page.get_by_alt_text("field_far.mrc").click()
    showing(page)
    assert stage_pixels(page)[300:500].std() > 10
    page.keyboard.press("p")
    eventually(lambda: stage_pixels(page)[300:500, 9:-9].std() < 1)
