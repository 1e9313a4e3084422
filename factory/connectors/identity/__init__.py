"""Signing in to Azure, with the machine's managed identity or a service principal."""

from factory.connectors.identity.bearer import Bearer, foresee_token, token_for
from factory.connectors.identity.clouds import SQL, STORAGE, VAULT
from factory.connectors.identity.principals import is_azure_kind, names_principal

__all__ = [
    "SQL",
    "STORAGE",
    "VAULT",
    "Bearer",
    "foresee_token",
    "is_azure_kind",
    "names_principal",
    "token_for",
]
