"""Plays the run sheet. Every reply is the real agents'; a step that goes wrong stops the demo."""

import shlex
import sysconfig
from importlib.resources import files
from pathlib import Path
from typing import Any

from rich.text import Text

from shiproom.bot.adapters import account_names
from shiproom.bot.local.adapter import LocalChat, PrintablePost
from shiproom.bot.local.session import LocalSession
from shiproom.bot.local.transcript import Transcript
from shiproom.demo import example, repository
from shiproom.errors import Refused, ShiproomError
from shiproom.githooks.judge import judge
from shiproom.githooks.verdict import summary
from shiproom.llm.providers import ProviderSpec
from shiproom.repo import scratch_folder
from shiproom.sandbox import require_sandbox
from shiproom.signing.stores.uri import StoreUri
from shiproom.state import findings
from shiproom.state.findings import Finding
from shiproom.templates.packaged import load_yaml
from shiproom.workflow.context import Context
from shiproom.workspace.create import InitOptions, create_workspace
from shiproom.workspace.open import log_to_file, open_worker
from shiproom.workspace.repositories import NewRepository, add_repositories
from shiproom.workspace.signer import install_gate

Step = dict[str, Any]
GOING_ON = """
The demo's folder is an ordinary workspace. To go on in it:

  export PATH={programs}:"$PATH"     # unless shiproom is on it already
  cd {folder}
  shiproom board                     # all of this as a page
  shiproom chat --as lead            # then, for instance: @scout why {finding}

  export GOOGLE_API_KEY=...          # with a model, source is sent to its vendor
  shiproom init . --lead lead --param provider=gemini
  shiproom say --as lead "@scout start {finding}\""""


def run_sheet() -> list[Step]:
    return list(load_yaml(files("shiproom.demo").joinpath("run_sheet.yaml").read_text("utf-8")))


def play_demo(folder: Path, provider: ProviderSpec, key_store: StoreUri | None = None) -> None:
    no_sandbox = _missing_sandbox(provider)
    options = InitOptions("lead", params={"provider": str(provider)}, key_store=key_store)
    workspace = create_workspace(folder, options).workspace
    bare = workspace.root / f"{example.NAME}.git"
    repository.make_repository(bare)
    entry = NewRepository(example.NAME, str(bare), {"test": repository.TEST_COMMAND, "engineer": "engineer"})
    for _, outcome in add_repositories(workspace, [entry]):
        if isinstance(outcome, ShiproomError):
            raise outcome
    install_gate(workspace, example.NAME)
    log_to_file(workspace)
    with open_worker(workspace, unattended=False, sandboxed=not no_sandbox) as service:
        player = DemoPlayer(service.context)
        player.note(
            f"shiproom demo: local rooms, provider {provider}. Two people are played: lead and engineer."
        )
        if no_sandbox:
            player.note(
                f"The example's own tests run unsandboxed here; any other code needs it. {no_sandbox}"
            )
        for number, act in enumerate(run_sheet(), 1):
            player.play(number, act)
        player.print_summary()


def _missing_sandbox(provider: ProviderSpec) -> str:
    try:
        require_sandbox()
    except Refused as refusal:
        if provider.uses_model:
            raise
        return str(refusal)
    return ""


class DemoPlayer:
    def __init__(self, context: Context) -> None:
        self._context = context
        chat = LocalChat(context.database, account_names(context.template))
        self._conversation = LocalSession(chat, context.database, context.template)
        self._transcript = Transcript(context.workspace.root / "files", always_render=True)
        self._console = self._transcript.console
        # The reader follows one room at a time. What is said elsewhere waits here.
        self._elsewhere: list[PrintablePost] = []

    def note(self, text: str) -> None:
        self._console.print(Text(f"» {text}", "italic dim"), end="\n\n")

    def play(self, number: int, act: Step) -> None:
        self._console.rule(f"{number}. {act['title']}", align="left")
        self._console.print()
        if "note" in act:
            self.note(act["note"])
        if "catch_up" in act:
            self._show(self._room(act["catch_up"]))
        for step in act["steps"]:
            if "note" in step:
                self.note(step["note"])
            if "do" in step:
                {"push": self._push, "judge": self._judge}[step["do"]]()
            else:
                self._say(step)

    def print_summary(self) -> None:
        with self._context.database.reading() as db:
            left = findings.ranked(db, "open")
        self._console.rule("What is left", align="left")
        self._console.print()
        self._transcript.markdown(self._context.messages.render("demo.left", left=left))
        print(
            GOING_ON.format(
                programs=shlex.quote(sysconfig.get_path("scripts")),
                folder=shlex.quote(str(self._context.workspace.root)),
                finding=left[0].id if left else "F1",
            )
        )

    def _finding(self, problem: str) -> Finding:
        with self._context.database.reading() as db:
            return next(f for f in findings.ranked(db) if f.path == example.PROBLEMS[problem].path)

    def _room(self, word: str) -> str:
        return self._conversation.room(self._finding(word).id if word in example.PROBLEMS else word, "lead")

    def _say(self, step: Step) -> None:
        text = step["say"]
        for name, problem in example.PROBLEMS.items():
            text = text.replace(f"{{{name}_answer}}", problem.answer(repository.sunset()))
            if f"{{{name}}}" in text:
                text = text.replace(f"{{{name}}}", self._finding(name).id)
        room = self._room(step["in"])
        for lines in self._conversation.follow():
            self._elsewhere += lines
        self._elsewhere = [line for line in self._elsewhere if line.room != room]
        for lines in self._conversation.follow(self._conversation.chat.say(step["as"], room, text)):
            self._elsewhere += lines
            self._show(room)
        if "until" in step and (finding := self._finding(step["in"])).state != step["until"]:
            raise ShiproomError(
                f"The run sheet expects {finding.id} to be {step['until']} here, but it is {finding.state}. "
                f"{finding.reason} The workspace is {self._context.workspace.root}."
            )

    def _show(self, room: str) -> None:
        for line in self._elsewhere:
            if line.room == room and not line.is_document and not line.slot.startswith("progress:"):
                self._transcript.show(line)
        self._elsewhere = [line for line in self._elsewhere if line.room != room]

    def _shell(self, command: str, output: str) -> None:
        self._console.print(Text(f"$ {command}", "bold"), soft_wrap=True)
        print("\n".join(f"  {line}".rstrip() for line in output.splitlines()), end="\n\n", flush=True)

    def _push(self) -> None:
        finding = self._finding("receipts")
        with scratch_folder() as folder:
            git = repository.git_in(folder)
            git.clone(self._context.repository(finding.repo).url, ".")
            words = ["origin", f"origin/{finding.branch}:refs/heads/main"]
            status, _, said = git.push(*words, with_extended_output=True, with_exceptions=False)
        self._shell(f"git push {' '.join(words)}", said)
        if status == 0:
            raise ShiproomError("The hook let an unsigned push through. Run `shiproom doctor`.")

    def _judge(self) -> None:
        repo = self._context.repository(example.NAME)
        with scratch_folder() as folder:
            repository.git_in(folder).clone(repo.url, "clone")
            verdict = judge(folder / "clone", repo.pin)
        self._shell(
            f"git clone payments.git clone && shiproom judge clone --trust {repo.pin}", summary(verdict)
        )
        if verdict.status != "passed":
            raise ShiproomError("The history did not pass.")
