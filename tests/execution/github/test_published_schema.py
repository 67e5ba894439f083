"""Our queries, and the loopback GitHub that answers them, against the schemas that GitHub publishes."""

import json
import os
from pathlib import Path

import graphql
import pytest
from jsonschema import Draft4Validator

from daydream.cli.main import main
from daydream.execution.github.client import GitHub
from tests.support import github_graphql
from tests.support.github import TOKEN, LoopbackGitHub
from tests.support.needs import need

FOLDER = Path(
    os.environ.get("DAYDREAM_TEST_GITHUB_SCHEMAS") or Path(__file__).parents[3] / ".tools/github-schemas"
)


def published(name):
    need((FOLDER / name).is_file(), "run scripts/fetch-github-schemas")
    return (FOLDER / name).read_text()


@pytest.fixture(scope="module")
def schema():
    return graphql.build_schema(published("schema.graphql"), assume_valid=True, no_location=True)


@pytest.fixture
def server(tmp_path):
    with LoopbackGitHub(tmp_path / "github", page_size=1) as server:
        shop = server.repository("acme/shop")
        shop.commit({"a.py": "a\n"})
        pull = shop.open_pull({"a.py": "b\nc\n"})
        for _ in range(2):
            pull.comment("helper[bot]", "a.py", 2, "This overflows.", start_line=1).reply(None, "No.")
            pull.say("dev", "Hello")
            pull.force_push({"a.py": "b\nc\nd\n"})
        pull.comment("dev", "a.py", None, "About the file")
        pull.review("dev", "Draft", "PENDING")
        pull.merge()
        yield server


def test_every_query_that_we_send_is_valid_and_uses_nothing_deprecated(server, schema, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    assert (
        main(["import", "github", "acme/shop", "--bot", "helper", "--out", "out", "--api-url", server.url])
        == 0
    )
    with GitHub(server.url) as github:
        github.review_threads("acme/shop", 1)
    queries = {request.body["query"] for request in server.requests if request.path == "/graphql"}
    assert len(queries) == 9  # the list, the batch, five later pages; threads, and their later comments
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    for query in queries:
        assert graphql.validate(schema, graphql.parse(query), rules) == []


def test_the_loopbacks_graphql_types_are_githubs(schema):
    """Replies are executed against these types, so they have the published shapes."""
    for name, ours in github_graphql.schema().type_map.items():
        theirs = schema.type_map[name]
        assert type(ours) is type(theirs), name
        assert getattr(ours, "values", {}).keys() <= getattr(theirs, "values", {}).keys(), name
        for key, field in getattr(ours, "fields", {}).items():
            assert str(field.type) == str(theirs.fields[key].type), f"{name}.{key}"
            for argument, value in getattr(field, "args", {}).items():
                assert str(value.type) == str(theirs.fields[key].args[argument].type), f"{name}.{key}"


def with_nulls(node):
    """OpenAPI's ``nullable`` in the words of JSON Schema."""
    if node.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, {key: value for key, value in node.items() if key != "nullable"}]}
    return node


def test_the_loopbacks_rest_replies_follow_the_description(server):
    description = json.loads(published("rest.json"), object_hook=with_nulls)
    repo, head = "/repos/{owner}/{repo}", server.repositories["acme/shop"].pulls[1].head
    pull, issue = repo + "/pulls/{pull_number}", repo + "/issues/{issue_number}"
    place = {"path": "a.py", "body": "x", "line": 2, "side": "RIGHT"}
    calls = [(path, None) for path in (repo, repo + "/pulls", pull, issue + "/comments")]
    calls += [(f"{pull}/{part}", None) for part in ("files", "reviews", "comments")]
    calls += [(repo + "/pulls/comments/{comment_id}/reactions", None)]
    disliked = server.repositories["acme/shop"].pulls[1].of_kind("inline")[0]
    disliked.thumbs_down = ["dev"]
    calls += [
        (pull + "/reviews", {"event": "COMMENT", "body": "x", "comments": [place]}),
        (pull + "/comments", place | {"commit_id": head}),
        (issue + "/comments", {"body": "x"}),
    ]
    server.page_size = 100
    with GitHub(server.url, TOKEN) as github:
        for template, body in calls:
            path = template.format(
                owner="acme", repo="shop", pull_number=1, issue_number=1, comment_id=disliked.id
            )
            reply = github.post(path, body) if body else github.get(path, state="all")
            responses = description["paths"][template]["post" if body else "get"]["responses"]
            shape = (responses.get("200") or responses["201"])["content"]["application/json"]["schema"]
            errors = Draft4Validator(shape | {"components": description["components"]}).iter_errors(reply)
            # A comment on a whole file has no line, although the description forbids that.
            unexpected = [
                error
                for error in errors
                if not (error.instance is None and error.path[-1] in ("line", "original_line"))
            ]
            assert reply and [f"{error.json_path}: {error.message[:200]}" for error in unexpected] == [], path


def test_the_loopbacks_comments_have_only_fields_that_recorded_ones_have(server, samples):
    recorded = json.loads((samples / "github/pull-484-comments.json").read_text())
    with GitHub(server.url, TOKEN) as github:
        served = list(github.pages("/repos/acme/shop/pulls/1/comments"))
    assert {key for comment in served for key in comment} <= {key for comment in recorded for key in comment}
