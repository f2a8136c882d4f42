"""What an agent's `provider` field may say, and what each provider needs."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec

from shiproom.errors import ShiproomError

RULES = "rules"
FORMS = "rules, gemini[:MODEL], claude[:MODEL], codex[:MODEL] or local:MODEL"
MODEL_NAME = re.compile(r"[\w./@+][\w./@+:-]{0,199}", re.ASCII)
# The first one that is set counts, as in Google's SDK. "Enterprise" is its newer name for Vertex AI.
VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")
# With any of these, Vertex AI is reached with Google Cloud's own credentials and not with a key.
CLOUD_VARIABLES = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_APPLICATION_CREDENTIALS")


def first_set(*variables: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")


@dataclass(frozen=True)
class Vendor:
    default_model: str
    # The first one that is set counts.
    variables: tuple[str, ...]
    sdk: str
    install: str
    price_list: str


VENDORS = {
    "gemini": Vendor(
        "gemini-4-hydrogen", ("GOOGLE_API_KEY", "GEMINI_API_KEY"), "google.genai", "google-genai", "google"
    ),
    "claude": Vendor(
        "claude-sonnet-5-6", ("ANTHROPIC_API_KEY",), "anthropic", "shiproom[claude]", "anthropic"
    ),
    "codex": Vendor("gpt-6.2-sol", ("OPENAI_API_KEY",), "openai", "shiproom[openai]", "openai"),
    "local": Vendor("", ("OPENAI_BASE_URL",), "openai", "shiproom[openai]", ""),
}


@dataclass(frozen=True)
class ProviderSpec:
    name: str
    model: str = ""

    @classmethod
    def parse(cls, text: str) -> "ProviderSpec":
        name, colon, model = (part.strip() for part in text.partition(":"))
        name = name.lower()
        if name == RULES:
            if colon:
                raise ShiproomError("The provider `rules` takes no model. Write `rules` alone.")
            return cls(RULES)
        if name not in VENDORS:
            raise ShiproomError(f"Unknown provider {text!r}. Use {FORMS}.")
        model = model if colon else VENDORS[name].default_model
        if not MODEL_NAME.fullmatch(model):
            raise ShiproomError(f"The provider {text!r} needs a model's name, as in {name}:MODEL.")
        return cls(name, model)

    @property
    def uses_model(self) -> bool:
        return self.name != RULES

    @property
    def setting(self) -> str:
        """The key from the environment, or for `local` the server's address. Empty when unset."""
        return first_set(*VENDORS[self.name].variables)

    @property
    def uses_vertex(self) -> bool:
        return self.name == "gemini" and first_set(*VERTEX_SWITCHES).lower() in ("true", "1")

    @property
    def uses_cloud_credentials(self) -> bool:
        return self.uses_vertex and bool(first_set(*CLOUD_VARIABLES))

    def problems(self) -> tuple[str, ...]:
        """What stands in the way of a first request. Sends none and imports no SDK."""
        if not self.uses_model:
            return ()
        vendor, found = VENDORS[self.name], []
        variable = " or ".join(vendor.variables)
        if find_spec(vendor.sdk) is None:
            found.append(f"The provider {self.name} needs its SDK: pip install '{vendor.install}'")
        switch = first_set(*VERTEX_SWITCHES).lower() if self.name == "gemini" else ""
        if switch not in ("", "true", "1", "false", "0"):
            # The SDK would read it as false, and send source where it was not meant to go.
            found.append(f"{' or '.join(VERTEX_SWITCHES)} must be true or false.")
        elif self.uses_cloud_credentials:
            if (file := first_set("GOOGLE_APPLICATION_CREDENTIALS")) and not os.access(file, os.R_OK):
                found.append(f"GOOGLE_APPLICATION_CREDENTIALS names {file}, which cannot be read.")
        elif not self.setting:
            variable = f"GOOGLE_CLOUD_PROJECT or {variable}" if self.uses_vertex else variable
            found.append(f"The provider {self.name} needs {variable} in the environment.")
        elif not re.fullmatch(r"[!-~]+", self.setting):
            found.append(f"{variable} holds a space or a character outside ASCII. Copy it again.")
        elif self.name == "local" and not self.setting.startswith(("http://", "https://")):
            found.append(f"{variable} must start with http:// or https://.")
        return tuple(found)

    def __str__(self) -> str:
        return f"{self.name}:{self.model}" if self.model else self.name
