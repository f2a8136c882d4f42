from tests.support.model_fixtures import host, server

__all__ = ["host", "server"]
