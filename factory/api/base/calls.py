"""One authorised request, as an endpoint sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest
from pydantic import ValidationError

from factory.access.models import Token
from factory.catalog import factories
from factory.definitions import documents, limits
from factory.definitions.base import Json, Model, describe, problems_from
from factory.errors import NotFound, Refused
from factory.models import Factory

M = TypeVar("M", bound=Model)

PROVIDER = "Microsoft.DataFactory/factories"
# Any resource group is accepted and none is stored, so a list that names none gets this one.
DEFAULT_GROUP = "headrace"


class TooLarge(Refused):
    status = 413
    default_code = "RequestEntityTooLarge"


class InvalidContent(Refused):
    default_code = "InvalidRequestContent"


@dataclass
class Call:
    request: HttpRequest
    token: Token
    subscription: str
    group: str = DEFAULT_GROUP
    factory_name: str = ""

    @cached_property
    def factory(self) -> Factory:
        if found := factories.find(self.factory_name):
            return found
        raise NotFound(
            f"The Resource '{PROVIDER}/{self.factory_name}' under resource group "
            f"'{self.group}' was not found.",
            code="ResourceNotFound",
        )

    def id_of(self, factory: Factory, *steps: object) -> str:
        scope = f"/subscriptions/{self.subscription}/resourceGroups/{self.group}"
        return "/".join([f"{scope}/providers/{PROVIDER}", factory.name, *map(str, steps)])

    @cached_property
    def body(self) -> Json:
        """The JSON object that was sent, whatever its Content-Type says. It may be absent."""
        try:
            sent = self.request.body.strip()
            value = documents.parse(sent) if sent else None
        except RequestDataTooBig:
            limit = limits.size(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
            raise TooLarge(f"The request's body is over the limit of {limit}.") from None
        except documents.Unreadable as error:
            raise InvalidContent(f"The request's body cannot be read: {error}.") from None
        if not isinstance(value, dict | None):
            kind = "an array" if isinstance(value, list) else "a single value"
            raise InvalidContent(f"The request's body must be a JSON object, not {kind}.")
        return value or {}

    def body_as(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.body)
        except ValidationError as error:
            problems = problems_from(error, "")[:20]
            raise InvalidContent("\n".join(map(str, problems)), target=problems[0].path) from None

    def option(self, name: str) -> str:
        """A query parameter, named in any letter case."""
        given: dict[str, Any] = {key.lower(): value for key, value in self.request.GET.items()}
        return str(given.get(name.lower(), ""))

    def flag(self, name: str) -> bool:
        text = self.option(name).lower()
        if text not in ("", "true", "false"):
            raise Refused(f"'{name}' must be true or false, not {describe(text)}.", target=name)
        return text == "true"
