"""A run's whole trajectory: a root, its continuations and its subagents, each step counted once."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from daydream.errors import DaydreamError
from daydream.evidence.readers.atif.recount import recount
from daydream.evidence.readers.atif.shapes import Document, Step, Totals, read_document
from daydream.evidence.rows import describe

MAIN = "main"
"""The ``agent`` of the root document's steps."""
MAX_DOCUMENTS = 5_000
MAX_DEPTH = 50


@dataclass
class Agent:
    """One conversation: a document and those that continue it."""

    name: str
    path: str
    documents: list[Document]
    steps: list[Step] = field(default_factory=list)
    """Without those that were copied from another document."""
    children: list["Agent"] = field(default_factory=list)
    repeated: list[int | None] = field(default_factory=list)
    """The steps that repeated the usage of an earlier one, and no longer have any."""


@dataclass
class Trajectory:
    agents: list[Agent] = field(default_factory=list)
    """The root first, when it could be read."""
    problems: list[tuple[str, str]] = field(default_factory=list)
    """A path and a message for each."""
    lacks_files: bool = False
    partial: bool = False
    stated: Totals | None = None
    """The root's totals as its file gives them, before any correction."""

    @property
    def root(self) -> Document:
        return self.agents[0].documents[0] if self.agents else Document()


def label_of(name: str) -> str:
    """A file's name without its folders and endings."""
    return name.rpartition("/")[2].removesuffix(".partial").removesuffix(".json")


def references(document: Document) -> Iterator[str]:
    """The paths of a document's subagents, as it spells them."""
    for step in document.steps or ():
        if step.observation:
            for result in step.observation.results or ():
                for reference in result.subagent_trajectory_ref or ():
                    if reference.trajectory_path:
                        yield reference.trajectory_path
    for call in document.extra.subtrajectories or ():
        if call.sibling_trajectory_ref:
            yield call.sibling_trajectory_ref


def resolve(reference: str, folder: Path) -> Path | None:
    """The file that a reference means. It is looked for inside the folder only, if need be by name alone."""
    spelled = PurePosixPath(reference.replace("\\", "/"))
    places = [spelled.name, f"trajectories/{spelled.name}"]
    if not spelled.is_absolute() and ".." not in spelled.parts:
        places.insert(0, str(spelled))
    candidates = (folder / f"{place}{ending}" for place in places for ending in ("", ".partial"))
    try:
        return next((candidate for candidate in candidates if candidate.is_file()), None)
    except OSError:
        return None


class _Gatherer:
    def __init__(self) -> None:
        self.trajectory = Trajectory()
        self.seen: set[str] = set()
        self.names: set[str] = set()

    def document(self, path: str) -> Document | None:
        """The file's document, or None after noting why there is none."""
        try:
            document, note = read_document(path)
        except (OSError, DaydreamError, RecursionError) as error:
            self.trajectory.problems.append((path, describe(error)))
            return None
        if note:
            self.trajectory.problems.append((path, note))
        return document

    def agent(self, name: str, path: str, document: Document, depth: int = 0, follow: bool = True) -> Agent:
        if depth > MAX_DEPTH or len(self.trajectory.agents) >= MAX_DOCUMENTS:
            raise DaydreamError(
                f"It has over {MAX_DOCUMENTS:,} subagents, or they nest over {MAX_DEPTH} deep; split it."
            )
        if name in self.names:
            name = f"{name}-{len(self.trajectory.agents)}"
        self.names.add(name)
        agent = Agent(name, path, [])
        self.trajectory.agents.append(agent)
        current: tuple[str, Document] | None = (path, document)
        while current:
            path, document = current
            agent.repeated += recount(document)
            agent.documents.append(document)
            agent.steps += [step for step in document.steps or () if not step.is_copied_context]
            if document.extra.partial or path.endswith(".partial"):
                self.trajectory.partial = True
            for child in document.subagent_trajectories or ():
                # Daydream's children all bear its name; their ids end in what they did.
                own_name = (
                    str(child.trajectory_id).partition(":")[2] if child.by_daydream else child.agent.name
                )
                agent.children.append(self.agent(own_name or "subagent", path, child, depth + 1, follow))
            if not follow:
                break
            for reference in dict.fromkeys(references(document)):
                if not _is_embedded(reference, agent) and (found := self.follow(reference, path)):
                    agent.children.append(self.agent(label_of(found[0]), *found, depth + 1))
            continued = document.continued_trajectory_ref
            current = self.follow(continued, path) if continued else None
        return agent

    def follow(self, reference: str, source: str) -> tuple[str, Document] | None:
        path = resolve(reference, Path(source).parent)
        key = str(path.resolve()) if path else reference
        if key in self.seen:
            return None
        self.seen.add(key)
        if path and (document := self.document(str(path))):
            return str(path), document
        if path is None:
            self.absent(source, reference)
        self.trajectory.lacks_files = True
        return None

    def absent(self, source: str, reference: str) -> None:
        message = f"It refers to {reference[:200]}, which is missing; that part's steps are unknown."
        self.trajectory.problems.append((source, message))
        self.trajectory.lacks_files = True


def _is_embedded(reference: str, agent: Agent) -> bool:
    return any(child.path == agent.path and child.name == label_of(reference) for child in agent.children)


def read_trajectory(path: str | Path) -> Trajectory:
    """An ATIF file with all that it refers to. Raises only when this file itself cannot be used."""
    gatherer = _Gatherer()
    document, note = read_document(path)
    if note:
        gatherer.trajectory.problems.append((str(path), note))
    gatherer.trajectory.stated = copy.copy(document.final_metrics)
    gatherer.seen.add(str(Path(path).resolve()))
    gatherer.agent(MAIN, str(path), document)
    return gatherer.trajectory


def read_run_files(roots: Iterable[str], children: Iterable[str], session: str | None) -> Trajectory:
    """The trajectory of a Daydream run folder, given the files that are there.

    An interrupted run leaves children that nothing refers to, and both a finished and a ``.partial`` copy
    of a file. A folder that was used twice also holds another session's files.
    """
    gatherer = _Gatherer()
    trajectory = gatherer.trajectory
    copies: dict[str, list[str]] = {MAIN: sorted(roots)}
    for path in sorted(children):
        copies.setdefault(label_of(path), []).append(path)
    for name, paths in copies.items():
        chosen = None
        for path in paths:
            if document := gatherer.document(path):
                if document.session_id == session or chosen is None:
                    chosen = path, document
                if document.session_id == session or session is None:
                    break
        if chosen is None:
            trajectory.lacks_files |= bool(paths)
        elif trajectory.agents and chosen[1].session_id not in (None, trajectory.root.session_id):
            trajectory.problems.append((chosen[0], "It belongs to another run, and was left out."))
        else:
            agent = gatherer.agent(name, *chosen, follow=False)
            if agent is not trajectory.agents[0] and trajectory.agents[0].name == MAIN:
                trajectory.agents[0].children.append(agent)
    for reference in dict.fromkeys(references(trajectory.root)):
        if label_of(reference) not in copies and label_of(reference) not in gatherer.names:
            gatherer.absent(trajectory.agents[0].path, reference)
    return trajectory
