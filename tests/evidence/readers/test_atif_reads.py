import daydream
from tests.support.trajectories import document, step, write

TWO_LINES = "one\ntwo\n"
SHELL = {
    "cat a.py|head": ["a.py"],
    "nl -ba a.py | sed -n '1,80p'": ["a.py"],
    "sed -n 1,40p a.py 2>/dev/null && /bin/cat 'b c.py'": ["a.py", "b c.py"],
    "cat a.py\nls b.py": ["a.py"],
    "head -n 5 a.py; tail -c 9 ./b.py # cat c.py": ["a.py", "b.py"],
    "cd src && cat ../a.py b.py": ["a.py", "src/b.py"],
    "awk -F, '{print $1}' a.csv": ["a.csv"],
    "rg -n -C 2 'x|y' a.py src": ["a.py"],
    "grep -e x -A3 a.py": ["a.py"],
    "git show HEAD:src/a.py": ["src/a.py"],
    "git diff main -- a.py": ["a.py"],
    "bash -lc 'cat /srv/shop/a.py'": ["a.py"],
    "LC_ALL=C cat < a.py": ["a.py"],
    "cat a.py 'unbalanced": ["a.py", "unbalanced"],
    "wc -l a.py": [],
    "sed -i s/a/b/ a.py": [],
    "echo cat a.py": [],
    "echo 'x | cat a.py'": [],
    "cat a.py > b.py": [],
    "cat > a.py <<'END'\ncat b.py\nEND": [],
    "cat *.py $FILE $(ls | head -1)": [],
    "grep -l x a.py": [],
    "grep '^from\\|^import' a.py": [],
    "git diff --stat -- a.py": [],
}


def examined(calls):
    extra = {"target_dir": "/srv/shop"}
    return daydream.load(write("t.json", document(step(1, calls=calls), extra=extra))).tool_calls


def test_what_shell_commands_read():
    calls = examined([("shell", {"command": command}, TWO_LINES) for command in SHELL])
    assert dict(zip(SHELL, calls["paths"].to_list(), strict=True)) == SHELL


def test_tools_are_known_under_each_agents_name():
    calls = examined(
        [
            ("Read", {"file_path": "/srv/shop/a.py"}, "x"),
            ("read", '{"path": "./b.py"}', "x"),
            ("str_replace_editor", {"command": "view", "path": "/srv/shopping/c.py"}, "x"),
            ("shell", {"command": ["bash", "-lc", "cat d.py"], "workdir": "/srv/shop/src"}, "x"),
            ("Grep", {"pattern": "def ", "path": "e.py"}, TWO_LINES),
            *(
                (tool, {"path": "f.py"}, "x")
                for tool in ("Edit", "write", "patch", "str_replace_editor", "ls")
            ),
        ]
    )
    assert calls["paths"].to_list()[:5] == [
        ["a.py"],
        ["b.py"],
        ["/srv/shopping/c.py"],
        ["src/d.py"],
        ["e.py"],
    ]
    assert calls["action"].to_list() == ["read", "read", "read", "shell", "search", *["write"] * 4, "other"]


def test_failed_reads_and_one_line_searches_show_nothing():
    calls = examined(
        [
            ("Read", {"file_path": "a.py"}, "<tool_use_error>File does not exist.</tool_use_error>"),
            ("read", {"path": "a.py"}, "ENOENT: no such file or directory"),
            ("Grep", {"pattern": "def ", "path": "a.py"}, "4:def total():\n"),
            ("Grep", {"pattern": "^from|^import", "path": "a.py"}, TWO_LINES),
            ("Grep", {"pattern": "def ", "path": "src"}, TWO_LINES),
            ("bash", {"command": "cat data.py a.py"}, "x\ncat: a.py: No such file or directory\n"),
        ]
    )
    assert calls["paths"].to_list() == [[], [], [], [], [], ["data.py"]]
