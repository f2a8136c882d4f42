"""The YAML files that come with shiproom."""

from typing import Any

import yaml

# PyYAML's reader in C is about ten times as fast, and some builds lack it.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def load_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _LOADER)
