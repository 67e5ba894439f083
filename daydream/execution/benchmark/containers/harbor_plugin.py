"""Harbor's command, with the environment and the agent that it loads by name. All run on the host."""

import asyncio
import json
import os
import shlex
import signal
import tempfile
import threading
import time
import uuid
from pathlib import Path
from typing import Any

from harbor.agents.base import BaseAgent
from harbor.agents.installed.base import NonZeroAgentExitCodeError
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.environments.docker.docker import DockerEnvironment
from harbor.models.task.config import NetworkMode

from daydream import __version__
from daydream.execution.benchmark.containers import docker_engine, egress_proxy
from daydream.execution.benchmark.containers.entry_points import LAUNCH


class GatedDocker(DockerEnvironment):  # type: ignore[misc]
    """A container with no network. In a phase that has an allowlist, a gate stands beside it."""

    def __init__(self, *arguments: Any, run_id: str, edges: dict[str, Any], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._run_id, self._volume = run_id, f"daydream-gate-{uuid.uuid4().hex}"
        self._edge = edges["judge" if self.environment_dir.name == "tests" else "reviewer"]
        self._gate_id: str | None = None
        self._is_open = False
        self._scratch = tempfile.TemporaryDirectory()
        labels = {docker_engine.RUN_LABEL: run_id}
        main = {
            "network_mode": "none",
            "volumes": [f"gate:{egress_proxy.FOLDER}:ro"],
            "labels": labels,
            "security_opt": ["no-new-privileges:true"],
            "stop_grace_period": "0s",
        }
        self._overlay = Path(self._scratch.name, "gate.json")
        volumes = {"gate": {"name": self._volume, "labels": labels}}
        self._overlay.write_text(json.dumps({"services": {"main": main}, "volumes": volumes}))

    @staticmethod
    def _requires_egress_control(**_: Any) -> bool:
        return False  # Harbor's own sidecar, which the gate replaces

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(
            disable_internet=True,
            network_allowlist=True,
            network_allowlist_hostnames=True,
            network_allowlist_ipv4_addresses=True,
            dynamic_network_policy=True,
            mounted=True,
        )

    @property
    def _docker_compose_paths(self) -> list[Path]:
        return [*super()._docker_compose_paths, self._overlay]

    async def exec(
        self, command: str, cwd: str | None = None, env: Any = None, *rest: Any, **options: Any
    ) -> Any:
        # An edge's credentials come from our environment, only in its own phase, and are in no config.
        names = self._edge["variables"] if self._is_open else ()
        given = (env or {}) | {name: os.environ[name] for name in names if name in os.environ}
        return await super().exec(command, cwd, given, *rest, **options)

    async def _run_docker_compose_command(self, command: list[str], *arguments: Any, **options: Any) -> Any:
        # `-e NAME=value` would show a key in the process list; `-e NAME` takes it from our environment.
        names = {f"{name}={value}": name for name, value in os.environ.items()}
        hidden = [
            names.get(word, word) if last == "-e" else word
            for last, word in zip(["", *command], command, strict=False)
        ]
        return await super()._run_docker_compose_command(hidden, *arguments, **options)

    async def _apply_network_policy(self, network_policy: Any) -> None:
        if network_policy.network_mode == NetworkMode.PUBLIC:
            raise ValueError("A benchmark task never gets the open network.")
        self._is_open = network_policy.network_mode == NetworkMode.ALLOWLIST
        hosts = network_policy.allowed_hosts if self._is_open else ()
        allowed = [target for target in self._edge["destinations"] if target.rpartition(":")[0] in hosts]
        await asyncio.to_thread(self._set_gate, allowed)

    def _set_gate(self, allowed: list[str]) -> None:
        with docker_engine.connected() as client:
            if self._gate_id:
                client.api.remove_container(self._gate_id, force=True)
                self._gate_id = None
            if allowed:
                image = self.task_env_config.docker_image
                self._gate_id = docker_engine.open_gate(
                    client, image, self._volume, self._run_id, ["gate", *allowed]
                ).id


class Reviewer(BaseAgent):  # type: ignore[misc]
    """Daydream's reviewer, which the image already holds."""

    @staticmethod
    def name() -> str:
        return "daydream"

    def version(self) -> str:
        return __version__

    async def setup(self, environment: Any) -> None:
        """Nothing is installed at run time."""

    async def run(self, instruction: str, environment: Any, context: Any) -> None:
        result = await environment.exec(shlex.join([*LAUNCH, "review"]))
        if result.return_code:
            raise NonZeroAgentExitCodeError((result.stdout or "").strip()[-500:])


def _end_with_parent(parent: int) -> None:
    """A Harbor that outlived a killed supervisor would go on spending, and race the one that resumes it."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    from harbor.cli.main import app

    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    app()
