"""What is particular to GitLab: its tokens, addresses, positions and updates."""

from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.github import LoopbackGitHub, Reply
from tests.support.gitlab import TOKEN, LoopbackGitLab
from tests.support.importing import BOT, CART, cart, imported, serving


def reviewed(shop, bot=BOT):
    pull = shop.open_pull(cart())
    pull.comment(bot, "cart.py", 3, "The total overflows.", hunk="@@")
    return pull


@pytest.mark.parametrize(
    ("variables", "project", "sentence"),
    [
        ({"GITLAB_TOKEN": "wrong"}, "acme/shop", "rejected the token; set GITLAB_TOKEN"),
        ({"GITLAB_TOKEN": ""}, "acme/shop", "needs a token; set GITLAB_TOKEN"),
        ({"GITLAB_TOKEN": "", "CI_JOB_TOKEN": "job"}, "acme/shop", "job token cannot read discussions"),
        ({"GITLAB_TOKEN": "job", "CI_JOB_TOKEN": "job"}, "acme/shop", "job token cannot read discussions"),
        ({"GITLAB_TOKEN": "glcbt-64_job"}, "acme/shop", "job token cannot read discussions"),
        ({}, "acme/shpo", "shows no project acme/shpo; check the spelling"),
        ({}, "shop", "write it as GROUP/PROJECT"),
        ({}, "https://elsewhere.example/acme/shop", "is on elsewhere.example, not on 127.0.0.1"),
    ],
)
def test_bad_input_gets_one_sentence(gitlab, monkeypatch, capsys, variables, project, sentence):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    imported(gitlab, project=project, status=1)
    [line] = capsys.readouterr().err.splitlines()
    assert sentence in line
    assert not Path("gitlab").exists()


def test_a_token_without_the_scope_is_told_so(gitlab, capsys):
    gitlab.fail(403, body={"error": "insufficient_scope"})
    imported(gitlab, status=1)
    assert "use one with the scopes read_api and read_repository" in capsys.readouterr().err


def test_a_server_under_a_path_and_a_project_in_a_subgroup_by_address_or_number(tmp_path, monkeypatch):
    with serving(LoopbackGitLab(tmp_path / "server", prefix="/code/git"), monkeypatch) as gitlab:
        project = gitlab.repository("acme/web/shop")
        project.commit({"README.md": "A shop\n"})
        pull = reviewed(project)
        pull.push(cart(_3="mended()"))
        pull.merge()
        for name in (f"{gitlab.web_url}/code/git/acme/web/shop/-/merge_requests/1", str(project.id)):
            evidence = imported(gitlab, project=name)
            assert evidence.runs["case_id"].to_list() == ["acme/web/shop#1"]
            assert evidence.findings["outcome"].to_list() == ["acted_on"]


def test_the_token_reaches_neither_another_host_nor_a_file(gitlab, tmp_path):
    reviewed(gitlab.shop).merge()
    imported(gitlab)
    assert not any(
        TOKEN.encode() in path.read_bytes() for path in Path("gitlab").rglob("*") if path.is_file()
    )
    with LoopbackGitHub(tmp_path / "other", at_root=True) as other:
        gitlab.fail(301, headers={"Location": f"{other.web_url}/projects/1"})
        imported(gitlab, status=1)
        assert [request.headers.get("Authorization") for request in other.requests] == [None]
        gitlab.fail(
            200, body=b"[]", headers={"Link": f'<{other.web_url}/more>; rel="next"'}, when="merge_requests"
        )
        imported(gitlab, status=1)
        assert len(other.requests) == 1


def test_a_second_import_reads_only_what_changed_or_was_read_within_a_minute_of_a_change(gitlab):
    reviewed(gitlab.shop).merge()
    recent = reviewed(gitlab.shop)
    recent.merge()
    gitlab.now = recent.updated_at + timedelta(seconds=20)
    gitlab.fail(429, body=b"Retry later\n", headers={"Retry-After": "0"}, when="discussions")
    assert imported(gitlab).findings["outcome"].to_list() == ["ignored", "ignored"]

    unmoved = recent.updated_at
    recent.of_kind("inline")[0].reply("dev", "False positive.")
    recent.updated_at, gitlab.now = unmoved, gitlab.now + timedelta(hours=1)
    for read in (["2"], []):
        gitlab.requests.clear()
        assert imported(gitlab).findings["outcome"].to_list() == ["ignored", "dismissed"]
        assert [
            request.path.split("/")[-2] for request in gitlab.requests if "discussions" in request.path
        ] == read
    assert len(gitlab.requests) == 2


def test_several_logins_are_one_reviewer(gitlab, capsys):
    for login in ("project_7_bot_aa", "project_7_bot_bb"):
        pull = reviewed(gitlab.shop, login)
        pull.of_kind("inline")[0].resolved = login
        pull.merge()
    imported(gitlab, bots=["reviewer"], status=1)
    assert "Bots that did comment: project_7_bot_aa (1), project_7_bot_bb (1)." in capsys.readouterr().err
    evidence = imported(gitlab, bots=["house=project_7_bot_aa+project_7_bot_bb"])
    assert (
        evidence.runs["reviewer"].to_list() == evidence.pull_requests["reviewer"].to_list() == ["house"] * 2
    )
    assert evidence.findings["outcome"].to_list() == ["ignored"] * 2


def test_a_suggestion_of_several_lines_that_was_copied_by_hand_is_applied(gitlab):
    pull = gitlab.shop.open_pull(cart())
    pull.comment(BOT, "cart.py", 5, f"Merge these.\n```suggestion:-1+1\nmerged()\n{CART[4]}\n```")
    pull.push(cart(_4="merged()", _6=None))
    pull.merge()
    assert imported(gitlab).findings["start_line", "end_line", "outcome_basis"].rows() == [
        (4, 6, "suggestion")
    ]


def test_the_commit_that_a_slow_review_names_is_believed_over_the_time_of_its_comments(gitlab):
    pull = gitlab.shop.open_pull(cart())
    first = pull.head
    pull.push(cart(_1=None))
    pull.comment("coderabbitai", "cart.py", 9, "The total overflows.", commit=first)
    pull.say("coderabbitai", f"**Actionable comments posted: 1**\n\nChanges between {pull.base} and {first}.")
    pull.merge()
    evidence = imported(gitlab, bots=["coderabbitai"])
    assert evidence.runs["head_sha"].to_list() == [first]
    assert evidence.findings["start_line"].to_list() == [9]


def test_commits_on_another_host_are_fetched_without_the_token(gitlab, monkeypatch):
    pull = reviewed(gitlab.shop)
    pull.push(cart(_3="mended()"))
    pull.merge()
    with LoopbackGitLab(gitlab.folder) as other:
        other.repositories, gitlab.shop.private, gitlab.stated_url = gitlab.repositories, False, other.web_url
        monkeypatch.setattr(gitlab, "serve_git", lambda request: Reply(404, b""))
        assert imported(gitlab).findings["outcome"].to_list() == ["acted_on"]
        assert {request.headers.get("Authorization") for request in other.git_requests} == {None}
