"""Real Docker, Harbor, git and Pi. GitHub and the model providers are loopback servers."""

import json
import os
import shlex
import signal
import ssl
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import pytest

import daydream
from daydream.execution.benchmark.containers import image_files
from tests.support import benchmark as support
from tests.support.benchmark import DOCSTRING, NEGATIVE, TENANT, benchmark, counts, ledger, objective
from tests.support.clones import with_bugs
from tests.support.docker import base_image, engine_network
from tests.support.provider import Provider, Reply

pytest.importorskip("harbor", reason="Harbor needs Python 3.12")
REVIEW_KEY, JUDGE_KEY = "sk-or-review-9876543210", "judge-key-0123456789"


@pytest.fixture(autouse=True)
def _engine(monkeypatch):
    monkeypatch.setenv("DAYDREAM_BENCHMARK_IMAGE", base_image())
    with engine_network():
        yield


def derived_image(name, steps, folder):
    (folder / "Dockerfile").write_text(f"FROM {base_image()}\n{steps}\n")
    subprocess.run(["docker", "build", "-q", "-t", name, folder], check=True, capture_output=True)
    return name


def leftovers(run_id):
    """The containers and volumes of a run."""
    label = ["-q", "--filter", f"label=daydream.run={run_id}"]
    return b"".join(
        subprocess.check_output(["docker", *words, *label]) for words in (["ps", "-a"], ["volume", "ls"])
    )


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A certificate for loopback, and a base image that trusts it, so the gate is used as it is for real."""
    folder = tmp_path / "tls"
    folder.mkdir()
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout ../key.pem -out cert.pem"
    )
    subprocess.run(
        [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    steps = "COPY cert.pem /cert.pem\nENV NODE_EXTRA_CA_CERTS=/cert.pem SSL_CERT_FILE=/cert.pem"
    monkeypatch.setenv("DAYDREAM_BENCHMARK_IMAGE", derived_image("daydream-test-tls:local", steps, folder))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", tmp_path / "key.pem")
    return context


def reviewer_script(request):
    """On the cache: the tenant twice, the optional docstring, and a false one. On the clean case, nothing."""
    if not request.prompt.startswith("Task: review") or "cache.py" not in request.prompt:
        return Reply(json.dumps({"findings": []}), cost=0.01)
    if request.turn == 0:
        return Reply(tools=[("read", {"path": "shop/cache.py"})], cost=0.01)
    again = support.finding("Orders leak to another tenant", "The dictionary is shared.", 1)
    return Reply(json.dumps({"findings": [TENANT, again, DOCSTRING, NEGATIVE]}), cost=0.01)


def test_from_init_to_the_report_with_pi_and_no_file_holds_a_key(
    github, tls, tmp_path, monkeypatch, cli, capsys
):
    _, commented = support.shop(github)
    folder = support.curated(tmp_path / "workspace", github)
    with (
        Provider(reviewer_script, key=REVIEW_KEY, tls=tls) as reviewer,
        Provider(support.judge_script, key=JUDGE_KEY, tls=tls) as judge,
    ):
        settings = {"MODEL": "scripted/reviewer", "BASE_URL": reviewer.url, "API_KEY": REVIEW_KEY}
        for name, value in settings.items():
            monkeypatch.setenv(f"DAYDREAM_REVIEW_{name}", value)
        for name, value in support.judge_environment(judge).items():
            monkeypatch.setenv(name, value)
        benchmark("validate", folder)
        benchmark("run", folder, "--yes", status=1)
        assert "The Oracle has not passed" in capsys.readouterr().err

        benchmark("run", folder, "--oracle", "--yes")
        assert (len(judge.requests), len(reviewer.requests)) == (3 * 3, 0)
        assert counts(objective(folder)) == (2, 0, 0)
        run_id = cli("benchmark", "run", folder, "--yes", "--label", "main").stdout.strip()

    # The tenant is found once and repeated once, eviction is missed, the docstring is excused, one is false.
    view = objective(folder, run_id)
    assert counts(view) == (1, 2, 1)
    assert view["objective"]["f1"] == pytest.approx(2 / 5)
    assert view["objective"]["mean_task_score"] == pytest.approx((2 / 5 + 1) / 2)
    assert (view["objective"]["clean_pass_count"], view["objective"]["comparison_eligible"]) == (1, True)
    assert view["objective"]["tokens"] == 1050 * len(reviewer.requests)
    assert view["objective"]["cost"] == pytest.approx(0.01 * len(reviewer.requests))
    assert len(judge.requests) == 3 * 3 + 4 * 3
    assert "isolated" not in view

    shown = "\n".join(request.text for request in reviewer.requests)
    assert "setdefault(number" in shown
    assert not any(text in shown for text in ("never evicts", "emptied", "acme/shop", commented[:12]))
    assert not any("setdefault" in request.text for request in judge.requests)
    for name, data in support.contents(folder).items():
        assert not any(key.encode() in data for key in (REVIEW_KEY, JUDGE_KEY, github.token)), name
    assert not leftovers(run_id)

    benchmark("clean", folder, "--derived")
    assert objective(folder, run_id) == view
    evidence = daydream.load(folder)
    board = daydream.leaderboard(evidence, judge="model:scripted/judge").filter(reviewer="main")
    assert board.select("reviewer", "cases", "tp", "fp", "fn").rows() == [("main", 2, 1, 2, 1)]
    assert evidence.runs.filter(label="main")["isolated"].to_list() == [True, True]
    report = json.loads(cli("report", folder, "--json", "-").stdout)
    assert (report["selected"], Path(report["report"]).is_file()) == (4, True)


LOOKING_AROUND = """
import json, os, socket, subprocess, sys, urllib.request

def status(connect, target):
    try:
        with socket.create_connection(connect, timeout=20) as link:
            link.sendall(f"CONNECT {target} HTTP/1.1\\r\\n\\r\\n".encode())
            return link.recv(12).decode()
    except OSError:
        return "refused"

def shell(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout.strip()

proxy = ("127.0.0.1", int(os.environ["HTTPS_PROXY"].rpartition(":")[2]))
seen = {name: status(proxy, f"127.0.0.1:{port}") for name, port in PORTS.items()}
seen["other host"] = status(proxy, f"127.0.0.2:{PORTS['unlisted']}")
seen["direct"] = status(("127.0.0.1", PORTS["unlisted"]), "")
places = "/task /workspace /logs /tests /solution /tmp /opt/daydream"
seen["gold"] = shell(f"grep -rlsF -e 'never evic''ts an order' -e acme/sh''op {places}")
seen["given"] = shell("ls /task /tests /solution").split()
seen["history"] = shell("git log --all --topo-order --format=%s; git remote")
seen["variables"] = sorted(name for name in os.environ if name.endswith(("KEY", "TOKEN", "REGION")))
open("/logs/agent/careless.log", "w").write(os.environ["DAYDREAM_REVIEW_API_KEY"])
print(json.dumps({"findings": [{"title": "Seen", "body": json.dumps(seen)}]}))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    path = tmp_path_factory.mktemp("wheel") / f"daydream-{daydream.__version__}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"daydream-{daydream.__version__}.dist-info/METADATA", "Name: daydream\n")
        for name, data in image_files.own_code()[0].items():
            archive.writestr(name, data)
    return path


def one_case(workspace):
    support.apply_gold(workspace, 2, {"case_exclusion": {"reason": "not_suitable"}})


def test_a_reviewer_finds_no_gold_history_or_other_key_and_reaches_only_its_own_server(
    workspace, judge, monkeypatch
):
    one_case(workspace)
    with (
        Provider(["Hello"]) as own,
        Provider(["Hello"]) as unlisted,
        Provider(["Hello"], host="127.0.0.2", port=unlisted.port) as elsewhere,
    ):
        settings = {"DAYDREAM_REVIEW_BASE_URL": own.url, "DAYDREAM_REVIEW_API_KEY": REVIEW_KEY}
        for name, value in (settings | {"GH_TOKEN": "ghp_private0123456789", "BOT_REGION": "north"}).items():
            monkeypatch.setenv(name, value)
        ports = {"own": own.port, "unlisted": unlisted.port, "judge": judge.port}
        command = shlex.join(["python3", "-c", f"PORTS = {ports}\n{LOOKING_AROUND}"])
        benchmark("run", workspace, "--oracle", "--yes")
        benchmark("run", workspace, "--yes", "--command", command, "--reviewer-env", "BOT_REGION")

    assert json.loads(daydream.load(workspace).findings.filter(title="Seen")["body"].item()) == {
        "own": "HTTP/1.1 200",
        "unlisted": "HTTP/1.1 403",
        "judge": "HTTP/1.1 403",
        "other host": "HTTP/1.1 403",
        "direct": "refused",
        "gold": "",
        "given": ["/task:", "repository.bundle", "task.json"],
        "history": "snapshot head\nsnapshot base",
        "variables": ["BOT_REGION", "DAYDREAM_REVIEW_API_KEY"],
    }
    assert unlisted.requests == elsewhere.requests == []
    assert not [name for name, data in support.contents(workspace).items() if REVIEW_KEY.encode() in data]


def test_an_interrupted_run_resumes_and_a_failed_review_misses_its_gold(workspace, judge, wheel):
    one_case(workspace)
    benchmark("build-harbor", workspace, "--daydream-wheel", wheel)
    benchmark("run", workspace, "--oracle", "--yes")
    reached, released = threading.Event(), threading.Event()

    def script(request):
        if request.number == 1:
            reached.set()
            released.wait(300)
        return "garbage" if request.number else json.dumps({"findings": [TENANT]})

    with Provider(script, key=None) as server:
        ask = "curl -s -d '{\"messages\": []}' $DAYDREAM_REVIEW_BASE_URL/chat/completions"
        command = (
            ask
            + ' | python3 -c \'import json; print(json.loads(input())["choices"][0]["message"]["content"])\''
        )
        words = [
            "benchmark",
            "run",
            workspace,
            "--yes",
            "--attempts",
            "2",
            "--concurrency",
            "1",
            "--command",
            command,
        ]
        variables = os.environ | {"DAYDREAM_REVIEW_BASE_URL": server.url}
        with subprocess.Popen(
            [sys.executable, "-m", "daydream", *words], env=variables, stdout=subprocess.PIPE
        ) as first:
            run_id = first.stdout.readline().decode().strip()
            assert reached.wait(300)
            while not json.loads((workspace / f"results/{run_id}.json").read_text())["attempts"]:
                time.sleep(0.2)
            first.send_signal(signal.SIGINT)
            assert first.wait(120) == 130
        released.set()
        assert not leftovers(run_id)
        benchmark("objective", workspace, "--run-id", run_id, status=1)
        subprocess.run([sys.executable, "-m", "daydream", *words], env=variables, check=True)
        assert len(server.requests) == 3  # the first trial is not run again

    assert [(row["run_id"], row["state"]) for row in ledger(workspace)[1:]] == [(run_id, "complete")]
    assert counts(objective(workspace)) == (1, 0, 1 + 2)
    runs = daydream.load(workspace).runs.filter(benchmark_run=run_id).sort("attempt")
    assert runs["status"].to_list() == ["complete", "failed"]


def test_a_wheel_and_equal_input_give_equal_bytes_wherever_the_workspace_is(
    workspace, wheel, tmp_path, capsys
):
    with zipfile.ZipFile("other.whl", "w") as archive:
        archive.writestr("daydream-0.0.0.dist-info/METADATA", "Name: daydream\n")
    benchmark("build-harbor", workspace, "--daydream-wheel", "other.whl", status=1)
    assert "not a wheel of the running version" in capsys.readouterr().err
    twin = support.copy_of(workspace, tmp_path / "elsewhere")
    for folder in (workspace, twin):
        benchmark("build-harbor", folder, "--daydream-wheel", wheel)
    assert support.contents(workspace / "harbor") == support.contents(twin / "harbor")
    benchmark("validate", workspace, "--compiled")
    next(workspace.glob("harbor/case-*/tests/golden-review.json")).write_text("[ ]")
    benchmark("validate", workspace, "--compiled", status=1)


def test_an_engine_or_image_that_fails_the_live_check_is_refused(workspace, tmp_path, monkeypatch, capsys):
    (tmp_path / "image").mkdir()
    image = derived_image("daydream-test-no-pi:local", "ENV PATH=/usr/bin", tmp_path / "image")
    benchmark("build-harbor", workspace, "--base-image", image, status=1)
    assert "failed the live check: the base image lacks pi" in capsys.readouterr().err

    # An engine that ignored `network_mode: none` would give the container this network.
    tag = json.loads((workspace / "harbor/benchmark.lock.json").read_text())["image"]
    probe = subprocess.run(
        ["docker", "run", "--rm", tag, "python3", "/opt/daydream", "probe"], capture_output=True
    )
    assert (probe.returncode, probe.stderr) == (1, b"a container that should have no network has a route\n")

    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    benchmark("build-harbor", workspace, status=1)
    assert "`run --local` needs no Docker" in capsys.readouterr().err


def test_a_replay_in_containers_needs_no_judge_and_no_host(tmp_path):
    with_bugs(tmp_path / "shop", 1)
    found = json.dumps([{"title": "Overrun", "path": "part0.py", "start_line": 10}])
    # Only in a container is there a /task.
    sides = ("--baseline", "echo []", "--candidate", f"test -d /task && echo {shlex.quote(found)}")
    support.daydream("replay", "shop", *sides, "--containers", "--yes", "--workspace", "ws")
    evidence = daydream.load("ws")
    assert evidence.runs["isolated"].all()
    assert daydream.leaderboard(evidence)["tp"].to_list() == [1, 0]
