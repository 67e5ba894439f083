"""A project on GitLab, for an import."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from daydream.execution.forge_client import ForgeError, RateLimited
from daydream.execution.gitlab.client import GitLab
from daydream.execution.gitlab.rest_to_records import Json, merge_request
from daydream.execution.importing.records import Listed, Pull
from daydream.support.dates import to_second

_THROTTLE = timedelta(seconds=61)
"""A new note moves a merge request's ``updated_at`` at most once a minute."""
_OVERLAP = timedelta(minutes=5)
_REACTIONS = """
query($project: ID!, $iid: String!, $after: String) { project(fullPath: $project) { mergeRequest(iid: $iid) {
  notes(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id awardEmoji { nodes { name user { username } } } }
  }
} } }"""


def _second(moment: str) -> str:
    return to_second(datetime.fromisoformat(moment).astimezone(UTC)) or ""


class GitLabProject:
    """A ``records.Project``."""

    forge = "gitlab"

    def __init__(self, gitlab: GitLab, project: str) -> None:
        with gitlab.as_documented():
            found = gitlab.project(project)
            self.id: int = found["id"]
            self.name: str = found["path_with_namespace"]
            self._stated: str = found.get("http_url_to_repo") or ""
        self.gitlab, self.host, self._path = gitlab, gitlab.host, f"/projects/{self.id}/merge_requests"
        self._listed: dict[int, Json] = {}
        self._has_graphql = True

    def git_urls(self) -> Sequence[str]:
        """The API's own server, which is given the token; then the address that the project states."""
        own = f"{self.gitlab.web_url}/{self.name}.git"
        return (
            [own, self._stated] if self._stated != own and self.gitlab.may_fetch_from(self._stated) else [own]
        )

    def git_environment(self) -> Mapping[str, str]:
        return self.gitlab.git_environment()

    def head_refs(self, numbers: Sequence[int]) -> Sequence[str]:
        """GitLab deletes these two weeks after a merge, and a pattern passes over those that are gone."""
        return ["refs/merge-requests/*/head"]

    def updated_since(self, moment: str) -> Iterator[tuple[int, Listed]]:
        bound = {"updated_after": to_second(datetime.fromisoformat(moment) - _OVERLAP)} if moment else {}
        # An update during the listing repeats a row in descending order, but hides one in ascending order.
        entries = self.gitlab.pages(self._path, state="all", order_by="updated_at", sort="desc", **bound)
        with self.gitlab.as_documented():
            for entry in entries:
                self._listed[entry["iid"]] = entry
                yield (
                    entry["iid"],
                    Listed(str(entry["id"]), _second(entry["created_at"]), _second(entry["updated_at"])),
                )

    def fetch(self, ids: Mapping[int, str]) -> Iterator[Pull]:
        with self.gitlab.as_documented():
            for number in ids:
                try:
                    yield self._read(number)
                except ForgeError as error:
                    if error.status != 404:
                        raise

    def complete(self, pulls: Sequence[Pull]) -> Iterator[Pull]:
        return self.fetch({pull.number: pull.id for pull in pulls})

    def _read(self, number: int) -> Pull:
        gitlab, path, read_at = self.gitlab, f"{self._path}/{number}", self.gitlab.clock
        request = self._listed.get(number) or gitlab.get(path)
        pull = merge_request(
            request, list(gitlab.pages(f"{path}/discussions")), gitlab.pages(f"{path}/versions")
        )
        pull.may_be_outdated = read_at - pull.updated < _THROTTLE
        threads = {thread.comment.id.rpartition("-")[2]: thread for thread in pull.threads}
        for note_id, awards in self._awards(number, list(threads)).items():
            for award in awards if note_id in threads else ():
                login = (award["user"] or {}).get("username", "ghost")
                if award["name"].startswith("thumbsup"):  # the name of a skin tone may follow
                    threads[note_id].thumbs_up.append(login)
                elif award["name"].startswith("thumbsdown"):
                    threads[note_id].thumbs_down.append(login)
        return pull

    def _awards(self, number: int, note_ids: Sequence[str]) -> Mapping[str, list[Json]]:
        """The reactions to notes. GraphQL gives all in one request, and REST those of one note."""
        if self._has_graphql and note_ids:
            try:
                return self._awards_by_query(number)
            except RateLimited:
                raise
            except (ForgeError, KeyError, TypeError):
                self._has_graphql = False
        return {
            note: list(self.gitlab.pages(f"{self._path}/{number}/notes/{note}/award_emoji"))
            for note in note_ids
        }

    def _awards_by_query(self, number: int) -> Mapping[str, list[Json]]:
        awards: dict[str, list[Json]] = defaultdict(list)
        after = None
        while True:
            data = self.gitlab.graphql(_REACTIONS, project=self.name, iid=str(number), after=after)
            page = data["project"]["mergeRequest"]["notes"]
            for note in page["nodes"]:
                awards[note["id"].rpartition("/")[2]] += note["awardEmoji"]["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return awards
            after = page["pageInfo"]["endCursor"]
