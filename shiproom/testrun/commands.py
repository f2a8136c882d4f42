"""What can be told from a repository's test command, and how a script is run the same way."""

import re
import shlex
from pathlib import Path, PurePosixPath

from shiproom.sandbox import command_words

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".go", ".java", ".sh")
_RECIPES = {"make": "Makefile", **dict.fromkeys(("npm", "yarn", "pnpm"), "package.json")}
_LAUNCHERS = ("uv", "poetry", "pipenv", "pdm", "hatch")
# Both print each test's name only when asked.
_QUIET_RUNNERS = re.compile(r"(\S*python[\d.]*'? -m unittest( discover)?|^(\S*/)?go test)(?= |$)")
_NAME_OPTIONS = {
    "pytest|unittest": "-k ",
    "go test": "-run=",
    "mvnw?": "-Dsurefire.failIfNoSpecifiedTests=false -Dtest=",
    "mocha": "--grep=",
    "jest|vitest": "--testNamePattern=",
}


def naming_each_test(command: str) -> str:
    if re.search(r"""["|`]|\s-(json|v)\b""", command):
        return command
    return _QUIET_RUNNERS.sub(r"\g<0> -v", command)


def only_named(command: str, name: str, package_json: bytes) -> str:
    """The command for just the tests whose name holds `name`. Empty where we do not know the runner."""
    last = re.split(r"&&|;|\|", command)[-1]
    if re.search(r"\bnpm (run )?test\s*$", last):
        script = re.search(rb'"test"\s*:\s*"([^"]*)"', package_json)
        command, last = (
            f"{command} --",
            re.split("&&|;", script[1].decode(errors="replace") if script else "")[-1],
        )
    options = (option for runner, option in _NAME_OPTIONS.items() if re.search(rf"\b(?:{runner})\b", last))
    return next((f"{command} {option}{shlex.quote(name)}" for option in options), "")


def junit_path(command: str) -> str:
    named = re.search(r"""--junit-?xml[= ]["']?([^\s"';&]+)""", command)
    return named[1] if named else ""


def script_files(command: str) -> set[str]:
    """The repository's files that say what the command really runs."""
    words = command_words(command)
    scripts = [word for word in words if re.fullmatch(r"[^/-][^=]*(\.(ba)?sh|/[^./]+)", word)]
    return {str(PurePosixPath(word)) for word in scripts} | {
        _RECIPES[word] for word in words if word in _RECIPES
    }


def script_command(test_command: str, script: str, checkout: Path) -> str:
    return f"{interpreter(test_command, PurePosixPath(script).suffix, checkout)} {shlex.quote(script)}"


def interpreter(test_command: str, suffix: str, checkout: Path) -> str:
    """The one that the tests use for files with this suffix, with the variables that they are given."""
    words = command_words(test_command)
    settings = [word.partition("=") for word in words if re.match(r"[A-Z_][A-Z0-9_]*=", word)]
    # Double quotes, so that $PWD and the like still expand.
    start = [f'{name}="{value}"' for name, _, value in settings if '"' not in value]
    if suffix == ".py":
        program = _python(words, checkout)
    elif suffix == ".go":
        program = f"{_named(words, 'go') or 'go'} run"
    elif suffix == ".java":
        return _java(words, start)
    else:
        program = "sh" if suffix == ".sh" else _named(words, "node") or "node"
    return " ".join([*start, program])


def _java(words: list[str], start: list[str]) -> str:
    """Maven names the class path in its debug log, which needs no plug-in that the tests do not."""
    maven = " ".join([*start, _named(words, "mvnw?") or "mvn", "-B -o -X test-compile"])
    # The compiler plug-in changed its word for it.
    listed = r"sed -nE 's/.* (testPath|classpathElements) = \[(.*)\]$/\2/p'"
    paths = rf"{listed} | sed 's/, /:/g' | tr '\n' :"
    complain = """{ printf '%s\\n' "$log" | grep ERROR | head -n 20; exit 1; }"""
    return f"""log=$({maven} 2>&1) || {complain}; java -cp "$(printf '%s\\n' "$log" | {paths})\""""


def _python(words: list[str], checkout: Path) -> str:
    if words[1:2] == ["run"] and words[0] in _LAUNCHERS:
        return f"{words[0]} run python"
    named = _named(words, r"python[\d.]*")
    if named and not any(word.endswith("/activate") for word in words):
        return named
    for word in words:
        if re.search(r"/(pytest|activate)$", word):
            # A venv's python lies beside its other programs.
            return (
                f'"$(command -v {shlex.quote(str(PurePosixPath(word).with_name("python")))} || echo python3)"'
            )
    return ".venv/bin/python" if (checkout / ".venv/pyvenv.cfg").exists() else "python3"


def _named(words: list[str], program: str) -> str:
    return next((shlex.quote(word) for word in words if re.fullmatch(rf"([^=]*/)?{program}", word)), "")
