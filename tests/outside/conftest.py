from tests.triggers.conftest import rig, shop

__all__ = ["rig", "shop"]
