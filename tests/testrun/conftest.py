from tests.support.registries import registry
from tests.support.runners import make_runner

__all__ = ["make_runner", "registry"]
