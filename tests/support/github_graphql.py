"""The part of GitHub's GraphQL API that the loopback serves. Queries are really parsed and executed."""

from functools import cache

from graphql import GraphQLError, build_schema, graphql_sync

from tests.support import github_rest as rest

_PAGE = "first: Int, after: String"
_COMMENT = "id: ID! url: URI! body: String! author: Actor viewerDidAuthor: Boolean! isMinimized: Boolean!"
_LISTED = (
    "PullRequest PullRequestReview PullRequestReviewThread PullRequestReviewComment IssueComment Reaction"
)
DEFINITIONS = f"""
scalar URI scalar DateTime scalar GitObjectID scalar BigInt
interface Node {{ id: ID! }}
interface Actor {{ login: String! }}
interface Minimizable {{ isMinimized: Boolean! }}
type User implements Actor {{ login: String! }}
type Bot implements Actor {{ login: String! }}
type Commit {{ oid: GitObjectID! }}
type Reaction {{ id: ID! content: ReactionContent! createdAt: DateTime! user: User }}
type PageInfo {{ hasNextPage: Boolean! endCursor: String }}
enum DiffSide {{ LEFT RIGHT }}
enum OrderDirection {{ ASC DESC }}
enum IssueOrderField {{ CREATED_AT UPDATED_AT }}
enum ReactionContent {{ THUMBS_UP THUMBS_DOWN }}
enum PullRequestState {{ OPEN CLOSED MERGED }}
enum PullRequestReviewState {{ APPROVED CHANGES_REQUESTED COMMENTED DISMISSED PENDING }}
enum PullRequestReviewThreadSubjectType {{ FILE LINE }}
enum PullRequestTimelineItemsItemType {{ HEAD_REF_FORCE_PUSHED_EVENT }}
enum ReportedContentClassifiers {{ DUPLICATE OUTDATED RESOLVED }}
input IssueOrder {{ field: IssueOrderField! direction: OrderDirection! }}
input MinimizeCommentInput {{ subjectId: ID! classifier: ReportedContentClassifiers! }}
type MinimizeCommentPayload {{ clientMutationId: String minimizedComment: Minimizable }}
type Mutation {{ minimizeComment(input: MinimizeCommentInput!): MinimizeCommentPayload }}
type Query {{
  viewer: User! node(id: ID!): Node nodes(ids: [ID!]!): [Node]!
  repository(owner: String!, name: String!): Repository
}}
type Repository {{
  nameWithOwner: String! pullRequest(number: Int!): PullRequest
  pullRequests({_PAGE}, orderBy: IssueOrder, states: [PullRequestState!]): PullRequestConnection!
}}
type PullRequest implements Node {{
  id: ID! number: Int! url: URI! title: String! body: String! author: Actor state: PullRequestState!
  createdAt: DateTime! updatedAt: DateTime! closedAt: DateTime mergedAt: DateTime
  baseRefOid: GitObjectID! headRefOid: GitObjectID! additions: Int! deletions: Int! changedFiles: Int!
  reviews({_PAGE}): PullRequestReviewConnection
  reviewThreads({_PAGE}): PullRequestReviewThreadConnection!
  comments({_PAGE}): IssueCommentConnection!
  reactions({_PAGE}, content: ReactionContent): ReactionConnection!
  timelineItems({_PAGE}, itemTypes: [PullRequestTimelineItemsItemType!]): PullRequestTimelineItemsConnection!
}}
type HeadRefForcePushedEvent {{ createdAt: DateTime! beforeCommit: Commit afterCommit: Commit }}
union PullRequestTimelineItems = HeadRefForcePushedEvent
type PullRequestReview implements Node & Minimizable {{
  {_COMMENT} state: PullRequestReviewState! submittedAt: DateTime commit: Commit
}}
type IssueComment implements Node & Minimizable {{ {_COMMENT} createdAt: DateTime! updatedAt: DateTime! }}
type PullRequestReviewThread implements Node {{
  id: ID! isResolved: Boolean! isOutdated: Boolean! resolvedBy: User path: String!
  diffSide: DiffSide! startDiffSide: DiffSide subjectType: PullRequestReviewThreadSubjectType!
  comments({_PAGE}): PullRequestReviewCommentConnection!
}}
type PullRequestReviewComment implements Node & Minimizable {{
  {_COMMENT} createdAt: DateTime! fullDatabaseId: BigInt path: String! diffHunk: String!
  originalLine: Int originalStartLine: Int originalCommit: Commit pullRequestReview: PullRequestReview
  reactions({_PAGE}, content: ReactionContent): ReactionConnection!
}}
""" + "".join(
    f"type {name}Connection {{ nodes: [{name}] pageInfo: PageInfo! totalCount: Int! }}\n"
    for name in [*_LISTED.split(), "PullRequestTimelineItems"]
)
_TYPE_OF = {
    "review": "PullRequestReview",
    "inline": "PullRequestReviewComment",
    "conversation": "IssueComment",
}


@cache
def schema():
    return build_schema(DEFINITIONS)


def _actor(login):
    kind = "Bot" if login and login.endswith("[bot]") else "User"
    return login and {"__typename": kind, "login": login.removesuffix("[bot]")}


def _reaction(reaction):
    content = {"+1": "THUMBS_UP", "-1": "THUMBS_DOWN"}[reaction["content"]]
    return {
        "id": reaction["node_id"],
        "content": content,
        "createdAt": reaction["created_at"],
        "user": reaction["user"],
    }


class _NotFound(GraphQLError):
    pass


class Root:
    """The root of queries and mutations over a ``LoopbackGitHub``."""

    def __init__(self, server):
        self.server = server
        self.viewer = {"login": server.viewer}

    def execute(self, query, variables):
        result = graphql_sync(schema(), query, self, variable_values=variables)
        reply = result.formatted
        for error, shown in zip(result.errors or (), reply.get("errors", ()), strict=True):
            if isinstance(error.original_error, _NotFound):
                shown["type"] = "NOT_FOUND"
        return reply

    def _connection(self, items, shape):
        def page(_info, first=None, after=None, **_filters):
            if first is None or not 1 <= first <= 100:
                raise GraphQLError("A connection needs `first`, from 1 to 100.")
            start = int(after or 0)
            end = start + min(first, self.server.page_size)
            cursor = {"hasNextPage": end < len(items), "endCursor": str(end) if items else None}
            return {"nodes": list(map(shape, items[start:end])), "pageInfo": cursor, "totalCount": len(items)}

        return page

    def _commit(self, repository, sha):
        return {"oid": sha} if sha and sha not in repository.lost else None

    def _note(self, note):
        return {
            "__typename": _TYPE_OF[note.kind],
            "id": note.node_id,
            "fullDatabaseId": str(note.id),
            "url": rest.note_url(note),
            "body": note.body,
            "author": _actor(note.author),
            "viewerDidAuthor": note.author == self.server.viewer,
            "isMinimized": note.minimized,
            "state": note.state,
            "createdAt": rest.when(note.at),
            "submittedAt": None if note.state == "PENDING" else rest.when(note.at),
            **dict.fromkeys(["commit", "originalCommit"], self._commit(note.pull.repository, note.commit)),
            "path": note.path,
            "diffHunk": note.hunk,
            "originalLine": note.line,
            "originalStartLine": note.start_line,
            "pullRequestReview": note.review and self._note(note.review),
            "updatedAt": rest.when(note.edited_at or note.at),
            "reactions": self._connection(rest.reactions(note), _reaction),
        }

    def _thread(self, root):
        comments = [root, *(note for note in root.pull.notes if note.reply_to is root)]
        return {
            "__typename": "PullRequestReviewThread",
            "id": f"thread_{root.id}",
            "path": root.path,
            "isResolved": bool(root.resolved),
            "resolvedBy": {"login": "dev" if root.resolved is True else root.resolved}
            if root.resolved
            else None,
            "isOutdated": root.outdated,
            "diffSide": root.side,
            "startDiffSide": root.side if root.start_line else None,
            "subjectType": "LINE" if root.line else "FILE",
            "comments": self._connection(comments, self._note),
        }

    def _pull(self, pull):
        def force_push(event):
            before, after = (self._commit(pull.repository, sha) for sha in event[:2])
            shown = {"beforeCommit": before, "afterCommit": after, "createdAt": rest.when(event[2])}
            return shown | {"__typename": "HeadRefForcePushedEvent"}

        size = cache(lambda: rest.size(pull))
        return {
            "__typename": "PullRequest",
            "id": f"pull_{pull.id}",
            "number": pull.number,
            "url": rest.pull_url(pull),
            "title": pull.title,
            "body": pull.body or "",
            "author": _actor(pull.author),
            "state": _state(pull),
            **{
                f"{name}At": rest.when(getattr(pull, f"{name}_at"))
                for name in ("created", "updated", "closed", "merged")
            },
            "baseRefOid": pull.base,
            "headRefOid": pull.head,
            "changedFiles": lambda _: size()[0],
            "additions": lambda _: size()[1],
            "deletions": lambda _: size()[2],
            "reviews": self._connection(pull.of_kind("review"), self._note),
            "comments": self._connection(pull.of_kind("conversation"), self._note),
            "reviewThreads": self._connection(
                [n for n in pull.of_kind("inline") if not n.reply_to], self._thread
            ),
            "reactions": self._connection(
                pull.thumbs_up, lambda note: _reaction(rest.reaction(note, note.author, "+1"))
            ),
            "timelineItems": self._connection(pull.force_pushes, force_push),
        }

    def repository(self, _info, owner, name):
        if not (repository := self.server.find(f"{owner}/{name}")):
            raise _NotFound(f"Could not resolve to a Repository with the name '{owner}/{name}'.")

        def one(_info, number):
            if number not in repository.pulls:
                raise _NotFound(f"Could not resolve to a PullRequest with the number of {number}.")
            return self._pull(repository.pulls[number])

        def many(info, orderBy=None, states=None, **paging):
            order = orderBy or {"field": "CREATED_AT", "direction": "ASC"}
            pulls = [pull for pull in repository.pulls.values() if not states or _state(pull) in states]
            pulls.sort(
                key=lambda pull: getattr(pull, order["field"].lower()), reverse=order["direction"] == "DESC"
            )
            return self._connection(pulls, self._pull)(info, **paging)

        return {"nameWithOwner": repository.name, "pullRequest": one, "pullRequests": many}

    def _find(self, node_id):
        kind, _, number = node_id.rpartition("_")
        for repository in self.server.repositories.values():
            for pull in repository.pulls.values():
                for item in (pull, *pull.notes):
                    if str(item.id) == number:
                        return kind, item
        raise _NotFound(f"Could not resolve to a node with the global id of '{node_id}'.")

    def node(self, _info, id):
        kind, item = self._find(id)
        return {"pull": self._pull, "thread": self._thread}.get(kind, self._note)(item)

    def nodes(self, info, ids):
        return [self.node(info, node_id) for node_id in ids]

    def minimizeComment(self, _info, input):
        _, note = self._find(input["subjectId"])
        note.minimized = True
        self.server.minimized.append(note)
        return {"minimizedComment": self._note(note)}


def _state(pull):
    return "MERGED" if pull.merged_at else "CLOSED" if pull.closed_at else "OPEN"
