from tests.support.model_fixtures import host, server, source

__all__ = ["host", "server", "source"]
