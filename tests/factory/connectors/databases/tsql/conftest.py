from tests.support.tsql import tsql

__all__ = ["tsql"]
