"""What a tool call did, whatever its agent calls the tool, and which files it showed to the model."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import msgspec

from daydream.evidence.readers.atif.shapes import Arguments, Result, ToolCall, text_of
from daydream.evidence.readers.atif.shell_reads import files_shown, has_extension, is_import_search
from daydream.support.redaction import redact

OTHER_PHASES = ("exploration", "intent", "verify", "fix", "test", "parse")
"""Reading a file in these phases is not reviewing it."""

_TOOLS = {
    "read": "read read_file readfile view view_file open_file notebookread",
    "search": "grep rg search search_file_content grep_search",
    "shell": "bash shell sh execute_bash bash_command run_shell_command exec_command local_shell terminal",
    "write": "write edit multiedit notebookedit patch apply_patch write_file edit_file create_file replace",
    "script": "exec",
    "editor": "str_replace_editor str_replace_based_edit_tool file_editor",
}
_ACTION_OF = {name: action for action, names in _TOOLS.items() for name in names.split()}
# Results are searched as the JSON that they are stored in, because decoding them all is slow.
_FAILED_READ = re.compile(
    rb'"(?:<tool_use_error>|File does not exist|File not found|Path not found|'
    rb"(?:Error: )?E(?:NOENT|ACCES|ISDIR)|"
    rb"(?:Error|ERROR):(?: |\\n)(?:File|The path|Invalid `path`|[Nn]o such|[Cc]annot|[Cc]ould not))"
)
_SECOND_LINE = re.compile(rb'\\n(?!\\n|")')
_COMPLAINT = re.compile(rb": (?:No such file or directory|Is a directory|Permission denied)")
_JS_TEXT = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_SCRIPTED_CALL = re.compile(rf"""tools\.(?:exec|shell)_command\(\s*\{{((?:{_JS_TEXT}|[^"'`}}])*+)\}}""")
_SCRIPTED_OPTION = re.compile(rf"""(\w+)["']?\s*:\s*({_JS_TEXT})""")
_NEAR_START = 600
_LONGEST_SUBJECT = 300


@lru_cache(maxsize=256)
def checkout_prefixes(checkout: str | None) -> tuple[str, ...]:
    """How the checkout is spelled in tool calls, where the name of a home folder may be redacted."""
    if not checkout:
        return ()
    prefix = checkout.replace("\\", "/").rstrip("/") + "/"
    return (prefix, redact(prefix, homes=True)) if "/home/" in prefix or "/Users/" in prefix else (prefix,)


def relative(path: str, prefixes: tuple[str, ...] = ()) -> str:
    """A path in its plainest spelling, and from the checkout if it lies there."""
    if "\\" in path or "./" in path or "//" in path or path.endswith(("/", ".")):
        path = posixpath.normpath(path.replace("\\", "/"))
    for prefix in prefixes:
        if path.startswith(prefix):
            return path[len(prefix) :]
    return path


def _arguments(call: ToolCall) -> Arguments:
    if isinstance(call.arguments, str):
        with suppress(ValueError):
            return msgspec.json.decode(call.arguments, type=Arguments)
    return call.arguments if isinstance(call.arguments, Arguments) else Arguments()


def _commands_in(call: ToolCall, arguments: Arguments) -> Iterator[Arguments]:
    """Codex's ``exec`` runs JavaScript, which calls the shell as ``tools.exec_command({cmd: "..."})``."""
    if arguments.command or arguments.cmd:  # other agents call their shell by this name
        yield arguments
        return
    script = arguments.input or call.arguments
    for options in _SCRIPTED_CALL.findall(script) if isinstance(script, str) else ():
        texts = {name: _unescaped(text[1:-1]) for name, text in _SCRIPTED_OPTION.findall(options)}
        yield Arguments(cmd=texts.get("cmd") or texts.get("command"), workdir=texts.get("workdir"))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text)


def examine(call: ToolCall, result: Result | None, prefixes: tuple[str, ...]) -> tuple[str, list[str]]:
    """The call's action (read, search, shell, write or other) and the files that it read."""
    action = _ACTION_OF.get((call.function_name or "").lower(), "other")
    if action in ("write", "other"):
        return action, []
    arguments = _arguments(call)
    if action == "editor":
        if arguments.command != "view":
            return "write", []
        action = "read"
    if action == "script":
        calls = [_shell_reads(inner, result, failed=False) for inner in _commands_in(call, arguments)]
        paths = {relative(path, prefixes): None for shown in calls for path in shown}
        return ("shell" if calls else "other"), list(paths)
    failed = result and result.extra and (result.extra.is_error or result.extra.tool_result_is_error)
    if action == "shell":
        shown = _shell_reads(arguments, result, bool(failed))
        return action, list({relative(path, prefixes): None for path in shown})
    path = arguments.file_path or arguments.path or arguments.filePath or arguments.absolute_path
    path = path or arguments.target_file
    if not isinstance(path, str) or failed or (result and _FAILED_READ.match(result.content)):
        return action, []
    if action == "search" and (
        not _search_shows(path, result)
        or is_import_search(str(arguments.pattern))
        or arguments.output_mode in ("count", "files_with_matches")
    ):
        return action, []
    return action, [relative(path, prefixes)]


def subject(call: ToolCall, prefixes: tuple[str, ...]) -> str | None:
    """What a call was about, in one short line: its command, or its pattern and file."""
    arguments = _arguments(call)
    command = arguments.command or arguments.cmd or arguments.keystrokes
    if (call.function_name or "").lower() == "exec" and not command:
        command = "; ".join(str(inner.cmd) for inner in _commands_in(call, arguments) if inner.cmd)
    path = arguments.file_path or arguments.path or arguments.filePath or arguments.absolute_path
    path = path or arguments.target_file
    words = [*(command if isinstance(command, list) else [command]), arguments.pattern]
    words.append(relative(path, prefixes) if isinstance(path, str) else None)
    text = " ".join(word for word in words if isinstance(word, str)).strip()
    if len(text) > _LONGEST_SUBJECT:
        # Redacted before it is cut, so that half of a credential is never left.
        text = f"{redact(text)[:_LONGEST_SUBJECT]}…"
    return text or None


def _search_shows(path: str, result: Result | None) -> bool:
    """Whether a search showed more than one line of a file, as opposed to a folder."""
    if result is None or not has_extension(path):
        return False
    return (
        bool(_SECOND_LINE.search(result.content)) and f"{path}/" not in text_of(result.content)[:_NEAR_START]
    )


def _shell_reads(arguments: Arguments, result: Result | None, failed: bool) -> Iterator[str]:
    command = arguments.command or arguments.cmd or arguments.keystrokes
    if isinstance(command, list):
        words = [str(word) for word in command]
        command = words[-1] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
    shown = files_shown(command) if isinstance(command, str) else ()
    if not shown or (failed and len(shown) == 1):
        return
    complaints = []
    # A command that prints one file complains at once; among several, a complaint may come anywhere.
    if result and _COMPLAINT.search(
        result.content, 0, _NEAR_START if len(shown) == 1 else len(result.content)
    ):
        complaints = [
            line for line in text_of(result.content).splitlines() if _COMPLAINT.search(line.encode())
        ]
    folder = arguments.workdir if isinstance(arguments.workdir, str) else ""
    for file in shown:
        if complaints and any(
            re.search(rf"[ '\"`]{re.escape(file.operand)}['\"]?[: ]", line) for line in complaints
        ):
            continue
        if not file.searched or _search_shows(file.operand, result):
            yield posixpath.join(folder, file.folder, file.operand) if folder or file.folder else file.operand
