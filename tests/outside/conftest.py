from tests.triggers.conftest import rig
from tests.triggers.events.conftest import shop

__all__ = ["rig", "shop"]
