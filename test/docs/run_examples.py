"""Runs the examples of a Markdown page in an empty directory.

A fence whose first line is `// NAME.EXT` is saved under that name. Every `drr` fence must pass
`fuse-rules check`. Each `$ command` in a `console` fence must print just the lines below it, and
must fail if and only if they hold an error.
"""

import difflib
import re
import subprocess
import sys
from pathlib import Path

FENCE = re.compile(r"^```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"// ([\w-]+\.\w+)\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run(command: str) -> tuple[bool, str]:
    done = subprocess.run(
        command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done.returncode == 0, done.stdout.rstrip("\n")


def check_console(text: str) -> list[str]:
    faults = []
    for command, shown in COMMAND.findall(text):
        passed, printed = run(command)
        lines = shown.rstrip("\n").splitlines(), printed.splitlines()
        if difference := "\n".join(difflib.unified_diff(*lines, "shown", "printed", lineterm="")):
            faults.append(f"{command}\n{difference}")
        elif passed == ("error:" in shown):
            faults.append(f"{command} has the wrong exit status")
    return faults


def main(page: Path, check_options: list[str]) -> int:
    text = page.read_text(encoding="utf-8")
    faults, rule_files = [], []
    for fence in FENCE.finditer(text):
        language, body = fence.groups()
        line = text.count("\n", 0, fence.start()) + 1
        named = FILE_NAME.match(body)
        name = named[1] if named else f"line{line}.{language}"
        Path(name).write_text(body, encoding="utf-8")
        if language == "drr":
            rule_files.append((line, name))
        elif language == "console":
            faults += [f"{page}:{line}: {fault}" for fault in check_console(body)]

    # Last, because a fence may include one that comes after it.
    for line, name in rule_files:
        passed, printed = run(" ".join(["fuse-rules check", *check_options, name]))
        if not passed:
            faults.append(f"{page}:{line}:\n{printed}")
    if not rule_files:
        faults.append(f"{page} has no drr fence")
    print(*faults, sep="\n\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
