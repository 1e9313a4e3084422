import pkgutil
from importlib import import_module


def import_modules(*packages: str) -> None:
    """Import all that lies in these packages, so that each module registers what it offers."""
    for package in packages:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)
