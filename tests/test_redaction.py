import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import daydream
from daydream.evidence.rows import redacted
from daydream.support.diff import parse_diff, redact_diff
from daydream.support.redaction import known_secrets, redact, redact_json

SECRET = "Zq7Xw9Kp2Lm4Nv6Bc8Df"
KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n{SECRET[:6]}==\n-----END RSA PRIVATE KEY-----"
LEAKS = [
    *(
        prefix + SECRET
        for prefix in ("sk-", "sk-or-v1-", "ghp_", "ghs_", "gho_", "github_pat_", "hf_", "AIza")
    ),
    *(prefix + SECRET for prefix in ("xoxb-", "glpat-", "-ghp_", "https://hooks.slack.com/services/T0/")),
    f"postgres://app:{SECRET}@db/shop",
    f"redis://:{SECRET}@cache",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{SECRET}",
    f"Authorization: Bearer {SECRET}",
    f"Proxy-Authorization: Basic {SECRET}",
    f"Authorization: {SECRET}",
    f"X-Api-Key: {SECRET}",
    f"Set-Cookie: session={SECRET}; Path=/",
    f"export AWS_SECRET_ACCESS_KEY={SECRET}",
    f"PGPASSWORD='{SECRET}' psql",
    f'{{"apiKey": "{SECRET}"}}',
    f'{{\\"access_token\\": \\"{SECRET}\\"}}',
    f"  password: {SECRET}\r\n",
    f"https://bob:p@{SECRET}@example.com/shop",
    f"https://{SECRET}4567@example.com/shop.git",
    f"Authorization: ApiKey {SECRET}",
    f'Authorization: Digest username="bob", response="{SECRET}"',
    f'{{"Cookie": "theme=dark; session={SECRET}"}}',
    f'{{"auth": "{SECRET}"}}',
    f'{{"token_value": "{SECRET}"}}',
    f'password := "{SECRET}"',
    f"'password' => '{SECRET}'",
    f'password: str = "correct horse {SECRET}"',
    f'DB_PASSWORD="correct horse {SECRET}"',
    f"aws_secret_access_key = {SECRET}",
    f"password: P@{SECRET}! # production",
    *(f"{prefix}{SECRET}" for prefix in ("whsec_", f"SG.{SECRET[::-1]}.", "pypi-", "gsk_")),
    f"Remove `password={SECRET}` from the file.",
    f"Remove `api_key: {SECRET}`.",
    f"It sends token={SECRET}, which is live.",
    f'os.environ["API_KEY"] = "{SECRET}"',
    f'headers.set("Authorization", "Bearer {SECRET}")',
    f"DB_PASS={SECRET}",
    f"<password>{SECRET}</password>",
    f"deploy --password {SECRET} now",
    f"curl -s -u admin:{SECRET} https://example.com",
    f"Server=db;Uid=sa;Pwd={SECRET};",
    f"AccountName=shop;AccountKey={SECRET}==;EndpointSuffix=example.com",
    f'user.setPassword("{SECRET}")',
    f"The password is **{SECRET}**, so change it.",
    KEY,
    KEY.replace("\n", "\\n"),
    KEY[:60],
]
HARMLESS = [
    "acme/sk-frontend, sk-terse-v2, packages/sk-button/index.ts, pypi-publish-v2 and xai-grok-4",
    "The token check was removed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
    "Hash the password with `argon2id` or PBKDF2, not SHA256.",
    "password = request.form2.password",
    'PASSWORD_FIELD = "password"; labels = {"password": "Enter your password"}',
    "Set `API_KEY=<your key>` or `DB_PASSWORD=${DB_PASSWORD}`.",
    'cacheKey = "user-profile-v2"; apiKey: k8sApiKey',
    "token = lexer.next()",
    'token = "NUMBER"',
    "password: str",
    "def login(password=None, token=token):",
    'getpass("Password: ").strip()',
    'fetch(url, {credentials: "include"})',
    "authorization: AuthorizationService",
    "API_KEY=$API_KEY MAX_TOKEN=100 USE_AUTH=true",
    'headers = {"Authorization": f"Bearer {token}"}',
    "https://example.com:8080/users/@me and https://user:${PASSWORD}@example.com",
    "task-runner, risk-assessment, hf_hub_download, npm_config_registry",
    'if line == "-----BEGIN PRIVATE KEY-----":\n    return parse(line)',
    "app/home/views.py",
    "token: uint256",
    "password = hashed2(salt)",
    "connect(token=token256, token_count=100000)",
    'token_url = "/api/v1/token"',
    '{"url": "https://example.com:8080","author":"dana@example.com"}',
]


def in_polars(texts):
    return redacted(pl.DataFrame({"text": texts}))["text"].to_list()


@pytest.mark.parametrize("text", LEAKS)
def test_a_secret_is_removed_and_its_surroundings_stay(text):
    result = redact(f"before\n{text}\nafter")
    assert SECRET[:6] not in result
    assert result.startswith("before\n") and result.endswith("\nafter")


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_code_is_left_alone(text):
    assert redact(text, homes=True) == text


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*LEAKS, *HARMLESS, "é", '"', "token="]), min_size=1, max_size=4),
    st.sampled_from(" \n"),
)
def test_redaction_is_idempotent_and_the_same_in_polars(pieces, separator):
    text = separator.join(pieces)
    once = redact(text)
    assert redact(once) == once
    assert in_polars([text]) == [once]


@pytest.mark.parametrize(
    "text",
    ["/feed?access_token={}&page=2", "Server=db;Password={};Port=1", "deploy --token={} now", "secret: {}"],
)
def test_an_unquoted_value_is_removed_up_to_the_end_of_its_field(text):
    expected = text.format("[REDACTED_CREDENTIAL]")
    assert redact(text.format("hunter22")) == expected
    assert in_polars([text.format("hunter22")]) == [expected]


def test_every_text_under_a_key_with_a_secret_part_is_removed():
    value = {"tokenValue": "a", "auth_header": "b", "credentials": {"user": ["c"]}, "author": "d"}
    hidden = "[REDACTED_CREDENTIAL]"
    assert list(redact_json(value).values()) == [hidden, hidden, {"user": [hidden]}, "d"]


def test_settings_that_are_only_named_like_credentials_are_not_secrets(tmp_path):
    settings = {"MAX_TOKEN": "200000", "OPENAI_API_KEY": "ollama", "SSH_AUTH_SOCK": str(tmp_path)}
    secrets = {"GITHUB_TOKEN_CI": "words-of-no-shape", "PGPASSWORD": "hunter2"}
    assert known_secrets(settings | secrets | {"KEYBOARD": "dvorak-2"}) == tuple(secrets.values())


def test_known_values_homes_and_secret_fields():
    value = {"path": "/home/dana/shop", "said": ["it is opaque-value"], "clientSecret": "x", "max_tokens": 5}
    assert redact_json(value, ["opaque-value"], homes=True) == {
        "path": "/home/[REDACTED_USER]/shop",
        "said": ["it is [REDACTED_CREDENTIAL]"],
        "clientSecret": "[REDACTED_CREDENTIAL]",
        "max_tokens": 5,
    }


def test_a_redacted_diff_keeps_its_lines():
    diff = (
        "diff --git a/k.pem b/k.pem\n--- a/k.pem\n+++ /dev/null\n@@ -1,4 +0,0 @@\n-"
        + KEY.replace("\n", "\n-")
        + "\n"
    )
    result = redact_diff(diff)
    assert result.splitlines()[4:] == ["-[REDACTED_PEM_KEY]"] * 4
    assert parse_diff(result)[0].lines_changed == 4


def test_names_that_start_like_a_key_stay_apart():
    labels = [(f"acme/sk-{part}", f"sk-terse-v{n}") for part in ("frontend", "backend") for n in (1, 2)]
    runs = daydream.load(pl.DataFrame(labels, ["tenant", "prompt"], orient="row")).runs
    assert sorted(runs["tenant", "prompt"].rows()) == sorted(labels)
