"""Agents: their roles, account names, providers and addressing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import get_args

from shiproom.errors import ShiproomError
from shiproom.llm.providers.spec import RULES, ProviderSpec
from shiproom.templates.fields import Fields
from shiproom.templates.names import Index, slug
from shiproom.templates.params import provider_fault
from shiproom.templates.problems import Problems, closest, quote
from shiproom.templates.schema import AdvisorEntry, AgentEntry
from shiproom.templates.template import CORE_ROLES, Addressing, Agent, RoleName

ROLES: tuple[RoleName, ...] = get_args(RoleName)
USUAL_QUESTION = "What should the lead know about this change before shipping it?"


@dataclass(frozen=True)
class SharedProvider:
    """The provider of an agent that names none. With `overrides`, that of every agent."""

    text: str
    overrides: bool = False


def assign_roles(agents: Mapping[str, Fields], problems: Problems, line: int) -> dict[str, RoleName]:
    """The agents that have a job here. `line` is where a missing one belongs."""
    roles = {key: role for key, fields in agents.items() if (role := _role(key, fields))}
    for role in CORE_ROLES:
        keys = [key for key in roles if roles[key] == role]
        if not keys:
            problems.mistake(
                line,
                f"The template needs a {role}. Add an agent called `{role}`, or one with `role: {role}`.",
            )
        for extra in keys[1:] if role != "reviewer" else ():
            agents[extra].mistake(
                "role", f"There can be only one {role}, and {quote(keys[0])} is one already."
            )
    return roles


def _role(key: str, fields: Fields) -> RoleName | None:
    """After a mistake this is the likeliest role, so that the role is not reported missing as well."""
    if written := fields.text("role"):
        return fields.read(AgentEntry, only="role").role or _likeliest(written, ROLES)
    # A key alone makes no advisor: a workspace that left such an agent out has no account for it.
    role = _likeliest(key, CORE_ROLES)
    if role is None and fields.lacks("role"):
        fields.problems.warn(
            fields.node.line,
            f"The agent {quote(key)} is left out. With `role: advisor` it would answer questions.",
        )
    elif role != key.lower() and fields.lacks("role"):
        fields.mistake(
            "", f"The agent {quote(key)} has no role. Call it `{role}`, or give it `role: {role}`."
        )
    elif role is None:
        fields.mistake("", f"The agent {quote(key)} needs a `role`: one of {', '.join(ROLES)}.")
    return role


def _likeliest(word: str, roles: tuple[RoleName, ...]) -> RoleName | None:
    match = closest(word, roles)
    return next((role for role in roles if role in word.lower() or role == match), None)


def account_name(key: str, fields: Fields) -> str:
    return fields.text("name").removeprefix("@") or slug(fields.text("display_name")) or slug(key)


def read_agent(
    key: str, role: RoleName, name: str, fields: Fields, rooms: Index, shared: SharedProvider
) -> Agent:
    model = AdvisorEntry if role == "advisor" else AgentEntry
    entry = fields.read(model)
    fields.report_unknown([*model.model_fields, "if"])
    agent = Agent(
        key=key,
        role=role,
        name=name,
        display_name=entry.display_name or key.replace("_", " ").strip().capitalize(),
        description=entry.description,
        provider=ProviderSpec(RULES) if role == "shipper" else _provider(fields, shared),
        addressing=_addressing(key, entry, fields, rooms),
        instructions=entry.instructions,
    )
    if role == "migrator" and agent.addressing.audience == "anyone_in":
        fields.problems.warn(
            fields.line("addressing"),
            "A finding's room is never in `anyone_in`, so only the lead can answer the migrator there.",
        )
    return _as_advisor(agent, entry, fields) if isinstance(entry, AdvisorEntry) else agent


def _as_advisor(agent: Agent, entry: AdvisorEntry, fields: Fields) -> Agent:
    if agent.key in CORE_ROLES:
        fields.mistake("", f"{quote(agent.key)} always means that role. Give the advisor another key.")
    if not agent.provider.uses_model:
        fields.problems.warn(
            fields.line("provider"), f"{quote(agent.key)} has no model, so it cannot advise."
        )
    asked = entry.ask_about_candidates
    question = USUAL_QUESTION if asked is True else asked or ""
    return replace(agent, day_tokens=entry.day_tokens, card_question=question)


def _provider(fields: Fields, shared: SharedProvider) -> ProviderSpec:
    if shared.overrides and _vendor(shared.text) != _vendor(fields.text("provider")):
        # The agent's `model` was meant for another vendor.
        text = shared.text
    else:
        text = _with_model(
            shared.text if shared.overrides else fields.text("provider") or shared.text, fields
        )
    try:
        return ProviderSpec.parse(text)
    except ShiproomError as error:
        fields.mistake("provider", provider_fault(text) or str(error))
        return ProviderSpec(RULES)


def _vendor(provider: str) -> str:
    return provider.partition(":")[0].strip().lower()


def _with_model(provider: str, fields: Fields) -> str:
    model = fields.text("model")
    if not model or _vendor(provider) == RULES:
        return provider
    if ":" not in provider:
        return f"{provider}:{model}"
    if provider.partition(":")[2].strip() != model:
        fields.problems.warn(
            fields.line("model"), f"`model` is ignored: {quote(provider)} already names one."
        )
    return provider


def _addressing(key: str, entry: AgentEntry, fields: Fields, rooms: Index) -> Addressing:
    if isinstance(entry.addressing, list):
        return Addressing("anyone_in", rooms.listed(entry.addressing))
    if entry.addressing == "anyone_in":
        fields.mistake("addressing", "Name the rooms, as in `addressing: {anyone_in: [intake]}`.")
    if entry.addressing is None:
        fields.problems.warn(
            fields.node.line,
            f"{quote(key)} has no `addressing`, so it is `owner`: only the lead may address it.",
        )
    return Addressing(entry.addressing or "owner")
