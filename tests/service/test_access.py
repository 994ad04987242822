"""Walks every route of the API as each kind of user."""

import re

import pytest

from tests.support.servers import PASSWORD, finished, ok, refused
from tests.support.uploads import contest, new_stack

OPEN = {"/health", "/ready", "/metrics", "/datasets", "/stacks", "/jobs"}
SIGNING_IN = {"POST /session", "POST /session/invitation"}
FOR_ADMINISTRATORS = re.compile(r"\w+ /users")
CONTRIBUTIONS = re.compile(
    r"POST /(datasets|stacks)/\{id\}/|\w+ /datasets/\{dataset_id\}/(in-place/)?pick-sets"
)
BODIES = {
    "in-place": {"path": "/nowhere"},
    "/role": {"reference": False},
    "/frame": {"action": "accept"},
    "/extractions": {"pick_set": "good"},
    "/cleanings": {"pick_set": "good"},
    "/pick-sets/{pick_set_id}/micrographs": {"marks": [], "version": ""},
    "/datasets/{dataset_id}/pick-sets": {"name": "by hand"},
    "/users/": {},
    "/users": {"name": "someone"},
}


class World:
    """Somebody's dataset, stack and jobs, and a request for every route that names them."""

    def __init__(self, server, visibility):
        self.owner = http = server.person()
        dataset, stack = contest(http, visibility=visibility), new_stack(http)
        ok(http.patch(stack, json={"visibility": visibility}))
        ok(http.put(f"{dataset}/bakeoff", json={}))
        entry = ok(http.get(f"/pick-sets/{ok(http.get(f'{dataset}/pick-sets'))['items'][1]['id']}"))
        self.ids = {
            "dataset_id": dataset.split("/")[-1],
            "stack": stack.split("/")[-1],
            "micrograph_id": ok(http.get(f"{dataset}/micrographs"))["items"][0]["id"],
            "pick_set_id": entry["id"],
            "original_id": entry["originals"][0]["id"],
            "job_id": finished(http, http.post(f"{stack}/class-means"))["id"],
            "token_id": ok(http.get("/tokens"))["items"][0]["id"],
            "user_id": http.id,
        }
        self.paths = server.http().get(f"{server.url}/openapi.json").json()["paths"]

    def routes(self):
        for path, methods in self.paths.items():
            yield from (f"{method.upper()} {path.removeprefix('/api/v1')}" for method in methods)

    def names_something(self, route):
        named = set(re.findall(r"\{(\w+)\}", route)) & {*self.ids, "id"}
        return bool(named) and route != "PUT /stacks/{stack}"  # which takes a name

    def ask(self, http, route):
        method, template = route.split()
        values = self.ids | dict.fromkeys(("level", "column", "row", "index"), 0)
        values |= {"number": 1, "name": "new", "kind": "mean", "table": "leaderboard"}
        values |= {"upload_id": "key", "path": "means.mrcs" if "job" in route else "simulated.mrcs"}
        values["id"] = self.ids["stack" if "/stacks" in route else "dataset_id"]
        entry = self.ids["pick_set_id"]
        query = {"/fates": {"truth": entry, "test": entry}, "/disputes": {"against": entry}}
        query |= {"/disagreement": query["/fates"], "/thumbnails": {"particle": 1}}
        query |= {key: {"filename": "a.tsv"} for key in ("/pick-sets/{name}", "PUT /stacks")}
        params = next((value for key, value in query.items() if key in route), None)
        body = next((value for key, value in BODIES.items() if key in route), {})
        body = body if method in ("POST", "PUT", "PATCH") else None
        return http.request(method, template.format(**values), params=params, json=body)


@pytest.fixture(scope="module")
def worlds(embedded):
    return {visibility: World(embedded, visibility) for visibility in ("private", "lab", "public")}


@pytest.mark.parametrize("visibility", ["private", "lab", "public"])
def test_the_public_never_writes_and_reads_only_what_is_public(embedded, worlds, visibility):
    world, anonymous = worlds[visibility], embedded.http()
    routes = set(world.routes()) - SIGNING_IN
    assert len(routes) > 60
    for route in routes:
        method, path = route.split()
        status = world.ask(anonymous, route).status_code
        if method == "GET" and path in OPEN - {"/metrics"}:
            assert status == 200, route
        elif method == "GET" and visibility == "public" and world.names_something(route):
            assert status == world.ask(world.owner, route).status_code, route
        else:
            assert status == 401, route


@pytest.mark.parametrize("visibility", ["private", "lab", "public"])
def test_a_colleague_reads_and_adds_to_what_is_shared_and_changes_nothing(
    embedded, worlds, visibility
):
    world, colleague = worlds[visibility], embedded.person()
    for route in filter(world.names_something, world.routes()):
        status = world.ask(colleague, route).status_code
        if FOR_ADMINISTRATORS.match(route):
            assert status == 403, route
        elif visibility == "private" or "token" in route:
            assert status == 404, route
        elif route.startswith("GET"):
            assert status == world.ask(world.owner, route).status_code, route
        elif CONTRIBUTIONS.match(route) and "in-place" not in route:
            assert status in (201, 202, 422), route
        else:
            assert status == 403, route
    for job in ok(colleague.get("/jobs"))["items"]:
        if job["can_manage"]:  # so that none is still writing files during a later test
            ok(colleague.delete(f"/jobs/{job['id']}"))
    for route in ("GET /users", "POST /users"):
        refused(world.ask(colleague, route), 403)


def test_lists_hold_only_what_the_caller_may_see(embedded, worlds):
    callers = {1: embedded.http(), 2: embedded.person(), 3: embedded.admin}
    for path, key in {"/datasets": "dataset_id", "/stacks": "stack", "/jobs": "job_id"}.items():
        ids = [worlds[visibility].ids[key] for visibility in ("public", "lab", "private")]
        for count, http in callers.items():
            seen = {row["id"] for row in ok(http.get(path, params={"limit": 10_000}))["items"]}
            assert seen & set(ids) == set(ids[:count]), path


def test_not_even_an_administrator_edits_anothers_entry(embedded, worlds):
    path = f"/pick-sets/{worlds['lab'].ids['pick_set_id']}"
    refused(embedded.admin.patch(path, json={"name": "taken"}), 403, "Only its owner")


def test_a_cookie_writes_only_with_its_csrf_token(embedded):
    person, browser = embedded.person(), embedded.http()
    answer = browser.post("/session", json={"name": person.name.upper(), "password": PASSWORD})
    assert "httponly" in answer.headers["Set-Cookie"].lower()
    assert ok(browser.get("/me"))["name"] == person.name
    refused(browser.post("/tokens", json={"name": "a"}), 403)
    headers = {"X-CSRF-Token": ok(answer)["csrf_token"]}
    ok(browser.delete("/session", headers=headers))
    refused(browser.get("/me"), 401)


def test_wrong_passwords_are_throttled(embedded):
    attempt = {"name": embedded.person().name, "password": "a wrong guess"}
    statuses = [embedded.http().post("/session", json=attempt).status_code for _ in range(12)]
    assert (statuses[0], statuses[-1]) == (401, 429)


def test_secrets_are_stored_hashed_and_can_be_withdrawn(embedded):
    revoked, suspended = embedded.person(), embedded.person()
    stored = b"".join(f.read_bytes() for f in embedded.data_dir.iterdir() if f.is_file())
    assert revoked.name.encode() in stored
    assert revoked.token.encode() not in stored
    assert PASSWORD.encode() not in stored
    assert b"$argon2" in stored
    ok(revoked.delete(f"/tokens/{ok(revoked.get('/tokens'))['items'][0]['id']}"))
    ok(embedded.admin.patch(f"/users/{suspended.id}", json={"is_active": False}))
    for person in (revoked, suspended):
        refused(person.get("/me"), 401)
