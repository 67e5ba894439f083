import os
import subprocess

import pytest

from daydream.errors import DaydreamError
from daydream.execution.forge_client import ForgeError, RateLimited
from daydream.execution.github.client import GitHub, repository_name
from tests.support.github import TOKEN, LoopbackGitHub


@pytest.fixture
def server(tmp_path):
    with LoopbackGitHub(tmp_path / "github", page_size=2) as server:
        shop = server.repository("acme/shop")
        shop.commit({"app.py": "a\n"})
        server.pull = shop.open_pull({"app.py": "a\nb\n"})
        yield server


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def github(server, pauses):
    with GitHub(server.url, TOKEN, sleep=pauses.append) as github:
        yield github


def test_lists_threads_and_their_comments_are_paged(server, github):
    roots = [server.pull.comment("dev", "app.py", 2, f"root {n}") for n in range(3)]
    for n in range(4):
        roots[2].reply(None, f"reply {n}")
    assert len(list(github.pages("/repos/acme/shop/pulls/1/comments"))) == 7
    assert [len(thread["comments"]) for thread in github.review_threads("acme/shop", 1)] == [1, 1, 5]


@pytest.mark.parametrize("kind", ["primary", "secondary", "graphql"])
def test_a_rate_limit_is_waited_out(server, github, pauses, kind):
    server.rate_limit(kind, seconds=600)
    assert github.graphql("{ viewer { login } }") == {"viewer": {"login": "daydream[bot]"}}
    assert len(pauses) == 1 and 500 < pauses[0] <= 601


def test_a_secondary_limit_with_no_header_doubles_the_pause_and_then_gives_up(server, github, pauses):
    server.fail(403, "You have exceeded a secondary rate limit.", times=9)
    with pytest.raises(RateLimited, match="run the command again after"):
        github.get("/user")
    assert pauses == [60, 120, 240, 480]


def test_a_caller_may_decline_to_wait(server):
    server.rate_limit(seconds=600)
    with GitHub(server.url, TOKEN, wait=False) as github, pytest.raises(RateLimited):
        github.get("/user")


def test_a_lack_of_permission_is_not_retried(server, github):
    server.fail(403, "Resource not accessible by integration")
    with pytest.raises(ForgeError, match="Resource not accessible by integration"):
        github.get("/user")
    assert len(server.requests) == 1


def test_a_server_error_is_retried_for_a_read_and_never_for_a_write(server, github):
    server.fail(502, when="GET")
    server.fail(502, when="POST")
    assert github.repository("acme/shop")["full_name"] == "acme/shop"
    with pytest.raises(ForgeError, match="502"):
        github.post("/repos/acme/shop/issues/1/comments", {"body": "Hello"})
    assert [request.method for request in server.requests] == ["GET", "GET", "POST"]


def test_a_refused_review_says_why(server, github):
    review = {"event": "COMMENT", "body": "x", "comments": [{"path": "app.py", "line": 9, "body": "y"}]}
    with pytest.raises(ForgeError, match="Line could not be resolved") as refusal:
        github.post("/repos/acme/shop/pulls/1/reviews", review)
    assert refusal.value.status == 422
    review["comments"][0]["line"] = 2
    assert github.post("/repos/acme/shop/pulls/1/reviews", review)["state"] == "COMMENTED"


def test_a_renamed_repository_is_followed(server, github):
    server.renamed["acme/store"] = "acme/shop"
    assert github.repository("acme/store")["full_name"] == "acme/shop"


def test_a_next_page_on_another_host_gets_no_request(server, github, tmp_path):
    with LoopbackGitHub(tmp_path / "other") as other:
        server.fail(200, body=[1], headers={"Link": f'<{other.url}/user>; rel="next"'})
        with pytest.raises(ForgeError, match="next page"):
            list(github.pages("/repos/acme/shop/pulls"))
        assert other.requests == []


def test_an_address_that_is_no_api_is_named(server):
    with (
        GitHub(f"{server.web_url}/wiki", TOKEN) as github,
        pytest.raises(ForgeError, match="like GitHub's API"),
    ):
        github.get("/user")


def test_git_fetches_a_private_pull_request_with_the_token_in_its_environment(server, github):
    subprocess.run(["git", "init", "-q", "--bare", "."], check=True)
    fetch = ["git", "fetch", "-q", github.git_url("acme/shop"), "refs/pull/1/head:refs/heads/one"]
    assert subprocess.run(
        fetch, env=os.environ | {"GIT_TERMINAL_PROMPT": "0"}, capture_output=True
    ).returncode
    subprocess.run(fetch, env=os.environ | github.git_environment(), check=True)
    assert subprocess.check_output(["git", "rev-parse", "one"], text=True).strip() == server.pull.head


@pytest.mark.parametrize(
    ("address", "followed", "trusted"),
    [
        ("http://127.0.0.1:9/git/shop", True, True),
        ("https://git.example.com/shop.git", True, False),
        ("ext::command", False, False),
        ("--upload-pack=command", False, False),
    ],
)
def test_the_clone_url_is_followed_and_only_the_apis_host_gets_the_token(
    server, github, monkeypatch, address, followed, trusted
):
    monkeypatch.setenv("GIT_CONFIG_COUNT", "2")
    server.fail(200, body={"full_name": "acme/shop", "clone_url": address})
    github.repository("acme/shop")  # nothing is fetched
    assert github.git_url("acme/shop") == (address if followed else f"{server.web_url}/acme/shop.git")
    keys = {name: value for name, value in github.git_environment().items() if "_KEY_" in name}
    origins = [server.web_url] + ["http://127.0.0.1:9"] * trusted
    assert set(keys.values()) == {f"http.{origin}/.extraHeader" for origin in origins}
    assert min(keys) == "GIT_CONFIG_KEY_2"


@pytest.mark.parametrize(
    ("given", "api", "web"),
    [
        (None, "https://api.github.com", "https://github.com"),
        ("https://github.com/", "https://api.github.com", "https://github.com"),
        ("https://git.example.com", "https://git.example.com/api/v3", "https://git.example.com"),
        ("https://git.example.com/api/v3/", "https://git.example.com/api/v3", "https://git.example.com"),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com", "https://acme.ghe.com"),
    ],
)
def test_addresses(given, api, web):
    with GitHub(given, TOKEN) as github:  # no request is made
        assert (github.base_url, github.web_url) == (api, web)


def test_the_token_comes_from_the_environment_and_then_from_gh(server, tmp_path, monkeypatch):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "login-for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("GITHUB_API_URL", server.url)
    assert GitHub().token == f"login-for-{server.web_url.removeprefix('http://')}"
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN"):
        monkeypatch.setenv(name, name.lower())
        assert GitHub().token == name.lower()


def test_repository_names():
    for text in ("acme/shop", "https://github.com/acme/shop/", "git@github.com:acme/shop.git"):
        assert repository_name(text) == "acme/shop"
    for text in ("shop", "acme/..", "../shop", "acme/shop/pull/1"):
        with pytest.raises(DaydreamError, match="OWNER/REPO"):
            repository_name(text)
