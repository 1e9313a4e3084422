"""The activities that call other programs."""

from factory.definitions import kinds
from factory.definitions.shapes.activities.control import SECRECY
from factory.definitions.shapes.activities.sql import linked_service
from factory.definitions.shapes.catalog import ACTIVITIES, GENERAL
from factory.definitions.shapes.conditions import equals
from factory.definitions.shapes.envelopes import TIMESPAN
from factory.definitions.shapes.shape import (
    Dynamic,
    Flag,
    LongText,
    OneOf,
    Pairs,
    Raw,
    Reference,
    Secret,
    Shape,
    Text,
    ask,
)

_SENDS = equals("method", "POST", "PUT", "PATCH", "DELETE")
_IN_AZURE = equals("type", "MSI", "ServicePrincipal", "UserAssignedManagedIdentity")


class Authentication(Shape):
    unlisted = "credential"
    type: OneOf = ask(
        "Authentication", choices="Basic ClientCertificate MSI ServicePrincipal", dynamic=False
    )
    user_tenant: Text = ask("Tenant", when=equals("type", "ServicePrincipal"))
    username: Text = ask("User name", when=equals("type", "Basic", "ServicePrincipal"))
    pfx: Secret = ask("PFX, in Base64", when=equals("type", "ClientCertificate"))
    password: Secret = ask(when=equals("type", "Basic", "ClientCertificate", "ServicePrincipal"))
    resource: Text = ask(placeholder="https://management.azure.com/", when=_IN_AZURE)


@ACTIVITIES.add("WebActivity", "Web", GENERAL)
class Web(Shape):
    unlisted = "connectVia"
    url: Text = ask("URL", required=True)
    method: OneOf = ask(choices="GET POST PUT PATCH DELETE", required=True, new="GET")
    body: LongText = ask(when=_SENDS)
    authentication: Authentication | Dynamic = ask()
    headers: Pairs = ask()
    http_request_timeout: Text = ask("HTTP request timeout", default="00:01:00", advanced=True)
    turn_off_async: Flag = ask("Disable async pattern", default=False, advanced=True)
    disable_cert_validation: Flag = ask(
        "Disable certificate validation", default=False, advanced=True
    )
    datasets: Raw = ask(advanced=True, dynamic=False)
    linked_services: Raw = ask(advanced=True, dynamic=False)


@ACTIVITIES.add("WebHook", "WebHook", GENERAL, policy=SECRECY)
class WebHook(Shape):
    unlisted = "disableCertValidation"
    url: Text = ask("URL", required=True)
    method: OneOf = ask(choices="POST", default="POST", new="POST", dynamic=False)
    headers: Pairs = ask()
    body: LongText = ask(help="A JSON object. Headrace adds callBackUri to it.")
    timeout: Text = ask(help=TIMESPAN, default="00:10:00", new="00:10:00")
    authentication: Authentication | Dynamic = ask()
    report_status_on_call_back: Flag = ask("Report status on callback", default=False)


@ACTIVITIES.add("AzureFunctionActivity", "Azure Function", "Azure Function")
class AzureFunction(Shape):
    unlisted = "authentication"
    linked_service_name: Reference = linked_service("Azure Function linked service", required=True)
    function_name: Text = ask(required=True)
    method: OneOf = ask(choices="GET POST PUT DELETE OPTIONS HEAD TRACE", required=True, new="GET")
    headers: Pairs = ask()
    body: LongText = ask(when=_SENDS)


@ACTIVITIES.add("Custom", "Custom", "Batch Service")
class Custom(Shape):
    unlisted = "retentionTimeInDays autoUserSpecification"
    command: LongText = ask(required=True)
    linked_service_name: Reference = linked_service(
        "Azure Batch linked service", help="Azure needs one. Headrace runs the command itself."
    )
    resource_linked_service: Reference = ask(refers_to=kinds.LINKED_SERVICE)
    folder_path: Text = ask(help="Its files are put beside the command.")
    extended_properties: Pairs = ask(advanced=True)
    reference_objects: Raw = ask(advanced=True, dynamic=False)
