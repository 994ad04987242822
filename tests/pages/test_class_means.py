import io
import zipfile

from playwright.sync_api import expect

from tests.support.browser import choose, click
from tests.support.uploads import job_archive, new_stack


def test_a_job_is_dropped_in_parts_averaged_and_explored(page, tmp_path):
    zipfile.ZipFile(io.BytesIO(job_archive(count=150))).extractall(tmp_path)
    click(page, "Stacks")
    choose(page, "stack", tmp_path / "simulated_data.star")
    expect(page.locator(".notice")).to_contain_text("simulated.mrcs")
    choose(page, "stack-files", tmp_path / "simulated.mrcs")
    click(page, "Class means")
    page.get_by_label("Method").select_option("mixture")
    click(page, "Start")

    page.get_by_label("Sort by").select_option("kept")
    shares = page.locator("#classes figure").evaluate_all("all => all.map(f => +f.dataset.kept)")
    assert len(shares) == 3
    assert shares == sorted(shares)
    with page.expect_download() as download:
        click(page, "Means as MRC")
    assert download.value.suggested_filename == "means.mrcs"

    page.get_by_alt_text("Robust mean of class 2").click()
    expect(page.locator("#particles figure")).to_have_count(24)
    page.locator("#weights").press("End")
    expect(page.locator("#range")).to_contain_text("27 to 50")
    expect(page.locator("#particles figure").last).to_have_class("rejected")
    expect(page.get_by_role("img", name="Half-set FRC")).to_be_visible()


def test_a_file_that_is_no_stack_is_refused_and_leaves_nothing(page, tmp_path):
    (tmp_path / "notes.mrcs").write_text("not an image")
    click(page, "Stacks")
    choose(page, "stack", tmp_path / "notes.mrcs")
    expect(page.get_by_role("alert")).to_contain_text("notes.mrcs")
    page.reload()
    expect(page.get_by_text("No stacks to show")).to_be_visible()


def test_a_running_job_shows_progress_and_can_be_cancelled(page, server, person):
    page.goto(server.url + new_stack(person, count=600, box_px=48))
    click(page, "Align and classify")
    page.get_by_text("More options").click()
    page.get_by_role("spinbutton", name="Iterations").fill("200")
    click(page, "Start")
    page.wait_for_selector("progress:not([value='0.0'])")
    click(page, "Cancel")
    expect(page.get_by_text("This job was cancelled")).to_be_visible()
