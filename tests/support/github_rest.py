"""REST replies of the loopback GitHub, with every field that GitHub's OpenAPI description requires."""

import zlib

WEB = "https://github.example.com"
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents
contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events
issues keys labels languages merges milestones notifications pulls releases stargazers statuses subscribers
subscription tags teams trees git ssh svn"""
_REPOSITORY_COUNTS = """forks forks_count open_issues open_issues_count size stargazers_count watchers
watchers_count network_count subscribers_count"""
_REACTIONS = ("+1", "laugh", "confused", "heart", "hooray", "eyes", "rocket")
_REPOSITORY_FLAGS = (
    "fork has_issues has_projects has_wiki has_pages has_discussions has_downloads archived disabled"
)


def when(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _urls(base, names):
    return {"url": base} | {f"{name}_url": f"{base}/{name}" for name in names.split()}


def _hrefs(base, names):
    return {name: {"href": f"{base}/{name}"} for name in names.split()}


def user(login):
    if login is None:
        return None
    number = zlib.crc32(login.encode())
    links = "avatar events followers following gists html organizations received_events repos starred"
    links += " subscriptions"
    return _urls(f"{WEB}/users/{number}", links) | {
        "login": login,
        "id": number,
        "node_id": f"user_{number}",
        "gravatar_id": "",
        "site_admin": False,
        "type": "Bot" if login.endswith("[bot]") or login == "Copilot" else "User",
    }


def repository(repo, web_url=WEB):
    owner, name = repo.name.split("/")
    return {
        **_urls(f"{WEB}/api/v3/repos/{repo.name}", _REPOSITORY_LINKS),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], when(repo.now)),
        "id": repo.id,
        "node_id": f"repository_{repo.id}",
        "name": name,
        "full_name": repo.name,
        "owner": user(owner),
        "private": repo.private,
        "visibility": "private" if repo.private else "public",
        "default_branch": "main",
        "html_url": f"{WEB}/{repo.name}",
        "clone_url": f"{web_url}/{repo.name}.git",
    }


def pull_url(pull):
    return f"{WEB}/{pull.repository.name}/pull/{pull.number}"


def files(pull):
    entries = []
    for line in pull.diff("--no-renames", "--name-status", "-z").replace("\0", "\n").split("\n")[1::2]:
        patch = pull.diff("--", line)
        hunks = patch[patch.find("@@") :] if "@@" in patch else ""
        added, deleted = (sum(row.startswith(sign) for row in hunks.split("\n")) for sign in "+-")
        status = "added" if "\nnew file" in patch else "removed" if "\ndeleted file" in patch else "modified"
        entry = {"filename": line, "status": status, "sha": pull.head, "changes": added + deleted}
        entry |= {"additions": added, "deletions": deleted} | ({"patch": hunks} if hunks else {})
        entries.append(entry | {f"{name}_url": pull_url(pull) for name in ("blob", "contents", "raw")})
    return entries


def size(pull):
    """Files changed, lines added and lines deleted."""
    rows = [line.split("\t") for line in pull.diff("--numstat").splitlines()]
    return len(rows), *(sum(int(row[column]) for row in rows if row[column] != "-") for column in (0, 1))


def pull_request(pull, whole=True):
    """The reply for one pull request, or with ``whole=False`` its entry in a list."""
    repo, url = pull.repository, f"{WEB}/api/v3/repos/{pull.repository.name}/pulls/{pull.number}"

    def end(ref, sha):
        return {"label": ref, "ref": ref, "sha": sha, "repo": repository(repo), "user": user("dev")}

    reply = {
        **_urls(url, "comments commits diff issue patch review_comment review_comments statuses"),
        **dict.fromkeys(["assignee", "milestone", "auto_merge", "merge_commit_sha"]),
        **{
            name: when(getattr(pull, name)) for name in ("created_at", "updated_at", "closed_at", "merged_at")
        },
        "_links": _hrefs(url, "comments commits statuses html issue review_comments review_comment self"),
        "id": pull.id,
        "node_id": f"pull_{pull.id}",
        "number": pull.number,
        "html_url": pull_url(pull),
        "title": pull.title,
        "body": pull.body,
        "user": user(pull.author or "ghost"),
        "state": "closed" if pull.closed_at else "open",
        "base": end("main", pull.base),
        "head": end(f"change-{pull.number}", pull.head),
        "labels": [],
        "locked": False,
        "author_association": "MEMBER",
    }
    if whole:
        reply |= dict(zip(("changed_files", "additions", "deletions"), size(pull), strict=True))
        reply |= {
            "commits": int(repo.git("rev-list", "--count", f"{pull.base}..{pull.head}")),
            "comments": len(pull.of_kind("conversation")),
            "review_comments": len(pull.of_kind("inline")),
            "merged": bool(pull.merged_at),
            "merged_by": None,
            "mergeable": None,
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
        }
    return reply


def note_url(note):
    anchor = {"review": "pullrequestreview-", "inline": "discussion_r", "conversation": "issuecomment-"}
    return f"{pull_url(note.pull)}#{anchor[note.kind]}{note.id}"


def reaction(note, login, content):
    number = zlib.crc32(f"{note.id} {login} {content}".encode())
    given = {"user": user(login), "content": content, "created_at": when(note.at)}
    return {"id": number, "node_id": f"reaction_{number}"} | given


def reactions(note):
    thumbs = {"+1": note.thumbs_up, "-1": note.thumbs_down}
    return [reaction(note, login, content) for content, logins in thumbs.items() for login in logins]


def note(note):
    url = pull_url(note.pull)
    reply = {"id": note.id, "node_id": note.node_id, "user": user(note.author), "body": note.body}
    reply |= {"html_url": note_url(note), "author_association": "MEMBER"}
    if note.kind == "review":
        reply |= {"state": note.state, "commit_id": note.commit, "pull_request_url": url}
        reply["_links"] = _hrefs(url, "html pull_request")
        return reply if note.state == "PENDING" else reply | {"submitted_at": when(note.at)}
    reply |= {"url": url, "created_at": when(note.at), "updated_at": when(note.edited_at or note.at)}
    if note.kind == "conversation":
        return reply | {"issue_url": url}
    return reply | {
        **({"in_reply_to_id": note.reply_to.id} if note.reply_to else {}),
        "_links": _hrefs(url, "self html pull_request"),
        "pull_request_url": url,
        "pull_request_review_id": note.review and note.review.id,
        "reactions": dict.fromkeys(_REACTIONS, 0)
        | {
            "url": url,
            "total_count": len(reactions(note)),
            "+1": len(note.thumbs_up),
            "-1": len(note.thumbs_down),
        },
        "path": note.path,
        "diff_hunk": note.hunk,
        "subject_type": "line" if note.line else "file",
        "commit_id": note.commit if note.outdated else note.pull.head,
        "original_commit_id": note.commit,
        "line": None if note.outdated else note.line,
        "original_line": note.line,
        "start_line": None if note.outdated else note.start_line,
        "original_start_line": note.start_line,
        "side": note.side,
        "start_side": note.side if note.start_line else None,
    }
