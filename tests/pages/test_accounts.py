from playwright.sync_api import expect

from tests.support.browser import click
from tests.support.servers import PASSWORD, ok
from tests.support.uploads import contest


def test_the_first_administrator_signs_in_and_invites_someone(visitor, server):
    page = visitor
    page.goto(server.api.said(r"once: (\S+)")[1])
    click(page, "Set a password")
    page.get_by_label("New password").fill("short")
    click(page, "Save the password")
    expect(page.locator(".field .error")).to_contain_text("at least 10")
    page.get_by_label("New password").fill(PASSWORD)
    click(page, "Save the password")
    expect(page.get_by_label("Current password")).to_be_visible()

    click(page, "People")
    page.get_by_label("User name").fill("newcomer")
    click(page, "Invite")
    expect(page.locator("#people")).to_contain_text("newcomer")
    link = page.locator("output").inner_text()
    click(page, "admin")
    click(page, "Sign out")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    page.goto(link)
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="newcomer")).to_be_visible()


def test_a_token_is_shown_once_and_can_be_revoked(page, server, person):
    click(page, person.name)
    page.get_by_label("What it is for").fill("pipeline")
    click(page, "Make a token")
    row = page.get_by_role("row", name="pipeline")
    expect(row).to_be_visible()
    http = server.http(page.locator("output").inner_text())
    assert ok(http.get("/me"))["name"] == person.name
    row.get_by_role("button", name="Revoke").click()
    expect(row).to_have_count(0)
    assert http.get("/me").status_code == 401


def test_a_private_page_asks_for_a_sign_in_and_a_public_one_only_shows(visitor, server, person):
    page, dataset = visitor, contest(person)
    page.goto(server.url + dataset)
    page.get_by_label("Name").fill(person.name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    click(page, "Settings")
    page.get_by_label("Who can see it").select_option("public")
    click(page, "Save")
    expect(page.locator("h1")).to_contain_text("public")
    page.context.clear_cookies()
    page.goto(server.url + dataset)
    click(page, "good")
    expect(page.locator("h1")).to_have_text("good")
    expect(page.locator("main").get_by_role("button")).to_have_count(0)


def test_the_api_reference_lists_every_route(visitor, server):
    paths = server.http().get(f"{server.url}/openapi.json").json()["paths"]
    visitor.goto(f"{server.url}/docs")
    expect(visitor.locator(".route")).to_have_count(sum(map(len, paths.values())))
