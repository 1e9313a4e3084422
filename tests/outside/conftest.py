from tests.triggers.events.conftest import shop
from tests.triggers.tumbling.conftest import rig

__all__ = ["rig", "shop"]
