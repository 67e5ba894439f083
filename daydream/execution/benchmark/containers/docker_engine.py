"""The Docker engine, through its SDK: the shared image, the gate's container, and the live check."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.execution import process
from daydream.execution.benchmark.containers import egress_proxy
from daydream.execution.benchmark.containers.entry_points import LAUNCH
from daydream.support.hosts import is_loopback

HARBOR_VERSION = "0.22"
RUN_LABEL = "daydream.run"
_WITHOUT_DOCKER = "`run --local` needs no Docker"


def require_harbor() -> None:
    """The gate uses private hooks of Harbor, so no other version is trusted to enforce it."""
    remedy = "install Daydream with its `benchmark` extra"
    try:
        version = metadata.version("harbor")
        metadata.version("docker")
    except metadata.PackageNotFoundError as error:
        python = "" if sys.version_info >= (3, 12) else " under Python 3.12 or later"
        raise DaydreamError(f"{error.name} is not installed; {remedy}{python}. {_WITHOUT_DOCKER}.") from None
    if not version.startswith(f"{HARBOR_VERSION}."):
        raise DaydreamError(f"Harbor {version} is installed, and {HARBOR_VERSION}.x is needed; {remedy}.")


@contextmanager
def connected() -> Iterator[Any]:
    """A client of the engine that the ``docker`` command uses. Its failures become sentences."""
    import docker
    import requests

    try:
        context = None if os.environ.get("DOCKER_HOST") else docker.context.ContextAPI.get_current_context()
        settings = {"DOCKER_HOST": context.Host} if context and context.Host else {}
        with closing(docker.from_env(environment=dict(os.environ) | settings, timeout=600)) as client:
            yield client
    except (docker.errors.DockerException, requests.RequestException) as error:
        raise DaydreamError(
            f"Docker failed: {str(error)[:500].rstrip('.')}; check that its engine runs. {_WITHOUT_DOCKER}."
        ) from error


def build_image(context: Path, tag: str) -> None:
    """The engine's cache makes this quick, and notices a base image that has changed under its name."""
    if not shutil.which("docker") or not process.run(["docker", "compose", "version"], timeout=60).ok:
        raise DaydreamError(
            f"Harbor needs the `docker` command with Compose; install them. {_WITHOUT_DOCKER}."
        )
    with connected() as client:
        log: list[str] = []
        for event in client.api.build(path=str(context), tag=tag, rm=True, forcerm=True, decode=True):
            log.append(event.get("stream", ""))
            if "error" in event:
                said = " ".join("".join([*log, event["error"]]).split())[-600:]
                raise DaydreamError(f"The image could not be built: {said}; mend that, or set --base-image.")


def open_gate(client: Any, image: str, volume: str, run_id: str, words: Sequence[str]) -> Any:
    """Start a gate and wait until it listens. Only a model on this machine needs the host's network."""
    local = any(is_loopback(word.rpartition(":")[0]) for word in words)
    container = client.containers.run(
        image,
        [*LAUNCH, *words],
        detach=True,
        network_mode="host" if local else "bridge",
        volumes={volume: {"bind": egress_proxy.FOLDER, "mode": "rw"}},
        labels={RUN_LABEL: run_id},
        cap_drop=["ALL"],
        read_only=True,
        log_config={"type": "json-file"},
    )
    deadline = time.monotonic() + 120
    while not (said := container.logs()).startswith(b"open"):
        container.reload()
        if container.status == "exited" or time.monotonic() > deadline:
            cause = (container.logs() or said).decode(errors="replace").strip().rpartition("\n")[2]
            raise DaydreamError(
                f"The gate did not start ({cause}); the base image needs Python 3.11 or later."
            )
        time.sleep(0.1)
    return container


def check(image: str, programs: Sequence[str]) -> None:
    """Refuse an engine unless a container on it has no network, and reaches only what the gate allows."""
    name = f"daydream-check-{uuid.uuid4().hex[:12]}"
    with connected() as client:
        try:
            client.volumes.create(name, labels={RUN_LABEL: name})
            open_gate(client, image, name, name, ["probe-gate"])
            probe = client.containers.run(
                image,
                [*LAUNCH, "probe", *programs],
                detach=True,
                network_mode="none",
                volumes={name: {"bind": egress_proxy.FOLDER, "mode": "ro"}},
                labels={RUN_LABEL: name},
                log_config={"type": "json-file"},
            )
            if probe.wait(timeout=120)["StatusCode"]:
                cause = probe.logs().decode(errors="replace").strip().rpartition("\n")[2]
                raise DaydreamError(
                    f"This Docker engine and base image failed the live check: {cause}. Nothing was run; use "
                    "another engine or --base-image."
                )
        finally:
            sweep(client, name)


def sweep(client: Any, run_id: str) -> None:
    """Remove the containers and volumes of a run, as one that was killed leaves them."""
    from docker.errors import APIError

    ours = {"label": f"{RUN_LABEL}={run_id}"}
    for container in client.containers.list(all=True, filters=ours, ignore_removed=True):
        with suppress(APIError):  # it is already going
            container.remove(force=True)
    for volume in client.volumes.list(filters=ours):
        with suppress(APIError):
            volume.remove(force=True)
