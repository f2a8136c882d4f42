from tests.support.runners import make_runner

__all__ = ["make_runner"]
