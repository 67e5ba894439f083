"""How many planted secrets redaction catches, and how many real comments it damages.

    python benchmarks/redaction.py [SAMPLES] [--part tuning] [--show] [--against COMMIT] [--lines FILE]

SAMPLES (by default ``DAYDREAM_REFERENCE_DATA``) holds the real review comments. The comments, and the forms
in which secrets are planted, are split in two by a hash: the rules are tuned on one part and reported on the
other. ``--against`` also measures the rules of a commit. ``--lines`` takes ``tests/data/output.json`` of
Samsung's CredSweeper (MIT), whose lines show how other people write secrets; each gets a new random value.
"""

import argparse
import json
import os
import random
import string
import subprocess
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

import daydream
from daydream.evidence.rows import redacted

Redactor = Callable[[list[str]], list[str]]
ALPHANUMERIC = string.ascii_letters + string.digits
PLANTS_PER_FORM = 24

KEY_FORMS = """
api_key={} | api_key: {} | apiKey = "{}" | const API_KEY = '{}'; | "x-api-key": "{}" | token={} | token: {}
os.environ["API_KEY"] = "{}" | headers.set("Authorization", "Bearer {}") | Authorization: Bearer {}
curl -H "Authorization: token {}" | AccountKey={};EndpointSuffix=core.windows.net
client_secret={}&scope=read | export GITHUB_TOKEN={} | SECRET_KEY = "{}" | --token {} | --api-key={}
<apiKey>{}</apiKey> | setApiKey("{}") | <add key="ApiKey" value="{}" /> | os.getenv("API_TOKEN", "{}")
process.env.API_KEY || "{}" | ENV APP_SECRET {} | define('AUTH_KEY', '{}');
private static final String SECRET = "{}"; | secretAccessKey: "{}", | ?access_token={} | the API key {}
the token is {} | a hard-coded secret ({}) | the key "{}" | {} is a live API key | Bearer {}
the signing secret was set to {} | jwt.sign(payload, "{}") with this secret | stripe.api_key = "{}"
sig={}&sv=2022 | let authToken: String = "{}" | #define ACCESS_TOKEN "{}" | :secret_token => '{}'
credentials("{}") | _authToken={}
"""
PASSWORD_FORMS = """
password={} | password: {} | DB_PASS={} | <password>{}</password> | --password {}
curl -u admin:{} https://host | Server=db;Uid=sa;Pwd={}; | setPassword("{}") | password = "{}"
'passwd' => '{}' | postgres://app:{}@db/shop | mysql -u root -p{} shop | sshpass -p {} ssh host
the password is {} | the default password "{}" | PGPASSWORD={} psql | spring.datasource.password={}
props.put("password", "{}") | if (password == "{}") | IDENTIFIED BY '{}'
CREATE USER app WITH PASSWORD '{}' | MYSQL_ROOT_PASSWORD: {} | passphrase: "{}"
login(user="admin", password="{}") | docker login -u ci -p {} | a password of {}
-Djavax.net.ssl.keyStorePassword={} | dbPwd := "{}" | "pass": "{}"
"""
PREFIXES = """
sk- | sk-proj- | sk-ant-api03- | sk-or-v1- | ghp_ | github_pat_11 | glpat- | xoxb-2048-4096- | hf_ | npm_
sk_live_ | rk_live_ | AIzaSy | whsec_ | SG.Zm9vYmFyYmF6cXV4MTIzNA. | pypi-AgEIcHlwaS5vcmc | gsk_ | xai-
dckr_pat_ | shpat_ | GOCSPX- | ya29. | lin_api_ | pplx- | hvs. | sk_test_
"""
QUOTINGS = (
    "Remove `{}` from the file.",
    "This commits {}, which is live.",
    "**Hard-coded:** {}",
    "```\n{}\n```",
    "```diff\n- {}\n```",
    "| config | `{}` | high |",
    "(see {})",
    "> {}.",
)
WORDS = ("Summer", "admin", "Welcome", "dragon", "Hunter", "postgres", "Passw0rd", "letmein")


class Plant(NamedTuple):
    form: str
    text: str
    secret: str


def in_part(text: str, part: str) -> bool:
    return (zlib.crc32(text.encode()) % 2 == 0) == (part == "tuning")


def listed(table: str) -> list[str]:
    return [entry.strip() for line in table.strip().splitlines() for entry in line.split(" | ")]


def real_comments(samples: Path) -> list[str]:
    """Straight from the files, since loading them would redact them."""
    texts = set()
    for file in samples.glob("human-labels/*/runs.jsonl"):
        for line in file.read_text(encoding="utf-8").splitlines():
            texts |= {finding.get("body") for finding in json.loads(line).get("findings") or ()}
    for file in samples.glob("martian/results/*/candidates.json"):
        for tools in json.loads(file.read_bytes()).values():
            texts |= {candidate["text"] for candidates in tools.values() for candidate in candidates}
    for file in samples.glob("martian/golden_comments/*.json"):
        texts |= {entry["comment"] for pull in json.loads(file.read_bytes()) for entry in pull["comments"]}
    return sorted(filter(None, texts))


def real_diffs(samples: Path) -> list[str]:
    lines = (samples / "human-labels/crscore/context.jsonl").read_text(encoding="utf-8").splitlines()
    return sorted({json.loads(line)["text"] for line in lines})


def random_key(seeded: random.Random) -> str:
    alphabet = seeded.choice([ALPHANUMERIC, "0123456789abcdef", ALPHANUMERIC + "+/", ALPHANUMERIC + "-_"])
    return "".join(seeded.choices(alphabet, k=seeded.choice([20, 24, 32, 40, 64])))


def random_password(seeded: random.Random) -> str:
    if seeded.random() < 0.5:
        return "".join(seeded.choices(ALPHANUMERIC, k=seeded.choice([12, 16, 20])))
    return (
        f"{seeded.choice(WORDS)}{seeded.choice(['', '_', '@'])}{seeded.randrange(10, 2030)}"
        + seeded.choice(["", "!", "x"])
    )


def plants(comments: list[str], part: str) -> Iterator[Plant]:
    kinds = [(form, random_key) for form in listed(KEY_FORMS)]
    kinds += [(form, random_password) for form in listed(PASSWORD_FORMS)]
    kinds += [
        (f"{prefix}{{}}", lambda r: "".join(r.choices(ALPHANUMERIC, k=36))) for prefix in listed(PREFIXES)
    ]
    for form, make in kinds:
        seeded = random.Random(form)
        for number in range(PLANTS_PER_FORM if in_part(form, part) else 0):
            secret = make(seeded)
            quoted = QUOTINGS[number % len(QUOTINGS)].format(form.format(secret))
            yield Plant(form, f"{seeded.choice(comments)}\n\n{quoted}", secret)


def others_lines(file: Path, part: str) -> Iterator[Plant]:
    """The lines in which a value follows a name, as opposed to having a vendor's own shape."""
    seen = set()
    for found in json.loads(file.read_bytes()):
        [place, *more] = found["line_data_list"]
        line, start, end = place["line"], place["value_start"], place["value_end"]
        form = line[max(0, start - 200) : start] + "{}" + line[end : end + 200]
        if place["variable"] and not more and end - start >= 8 and form not in seen and in_part(form, part):
            seen.add(form)
            secret = "".join(random.Random(form).choices(ALPHANUMERIC, k=min(end - start, 64)))
            yield Plant(form, line[max(0, start - 200) : start] + secret + line[end : end + 200], secret)


def leaks(plant: Plant, text: str) -> bool:
    """Any eight of its characters in a row count, or the whole of a shorter one."""
    pieces = (plant.secret[start : start + 8] for start in range(max(1, len(plant.secret) - 7)))
    return any(piece in text and piece not in plant.form for piece in pieces)


def current(texts: list[str]) -> list[str]:
    return redacted(pl.DataFrame({"body": texts}))["body"].to_list()


def rules_of(commit: str) -> Redactor:
    root = Path(daydream.__file__).parents[1]
    files = subprocess.check_output(
        ["git", "ls-tree", "-r", "--name-only", commit, "daydream"], cwd=root, text=True
    )
    [path] = [name for name in files.split() if name.endswith("/redaction.py")]
    module: dict = {}
    exec(subprocess.check_output(["git", "show", f"{commit}:{path}"], cwd=root), module)
    return lambda texts: [module["redact"](text) for text in texts]


def caught(redact: Redactor, planted: list[Plant], show: bool) -> str:
    results = redact([plant.text for plant in planted])
    missed = [
        plant
        for plant, result in zip(planted, results, strict=True)
        if leaks(plant, result.rpartition("\n\n")[2])
    ]
    for plant in missed if show else ():
        print("missed:", repr(plant.text.rpartition("\n\n")[2][-170:]))
    return f"{len(planted) - len(missed):,} of {len(planted):,} ({1 - len(missed) / len(planted):.1%})"


def damaged(redact: Redactor, texts: list[str], show: bool) -> str:
    changed = [(text, result) for text, result in zip(texts, redact(texts), strict=True) if text != result]
    for text, result in changed if show else ():
        start = result.index("[REDACTED")
        print("changed:", repr(text[max(0, start - 60) : start + 60]))
    return f"{len(changed):,} of {len(texts):,} ({1000 * len(changed) / len(texts):.2f} in 1,000)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("samples", nargs="?", type=Path, default=os.environ.get("DAYDREAM_REFERENCE_DATA"))
    parser.add_argument("--part", choices=["tuning", "reported"], default="reported")
    parser.add_argument("--show", action="store_true", help="print what the current rules miss and change")
    parser.add_argument("--against", metavar="COMMIT")
    parser.add_argument("--lines", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    if arguments.samples is None:
        parser.error("give the folder of samples, or set DAYDREAM_REFERENCE_DATA")
    part = arguments.part
    comments = [text for text in real_comments(arguments.samples) if in_part(text, part)]
    diffs = [text for text in real_diffs(arguments.samples) if in_part(text, part)]
    planted = list(plants(comments, part))
    rules = {"current rules": current}
    if arguments.against:
        rules[f"rules of {arguments.against}"] = rules_of(arguments.against)
    for name, redact in rules.items():
        show = arguments.show and redact is current
        print(f"{name}, on the {part} part")
        forms = len({plant.form for plant in planted})
        print(f"  secrets caught, planted in {forms} forms:", caught(redact, planted, show))
        if arguments.lines:
            print(
                "  secrets caught in CredSweeper's lines:",
                caught(redact, [*others_lines(arguments.lines, part)], show),
            )
        print("  real comments changed:", damaged(redact, comments, show))
        print("  real diffs changed:", damaged(redact, diffs, show))


if __name__ == "__main__":
    main()
