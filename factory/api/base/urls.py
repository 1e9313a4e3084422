from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt

from factory.access import tokens
from factory.access.roles import NotSignedIn, public
from factory.api.base.errors import error_response
from factory.api.base.routes import any_case
from factory.errors import NotFound


@public
@csrf_exempt
def unknown(request: HttpRequest) -> HttpResponse:
    try:
        tokens.identify(tokens.bearer(request))
    except NotSignedIn as refusal:
        return error_response(refusal)
    message = f"Headrace has no route for {request.method} {request.path[:1000]}."
    return error_response(NotFound(message, code="InvalidResourceType"))


urlpatterns = [
    re_path(f"^{any_case(root)}", unknown) for root in ("subscriptions", "providers", "tenants")
]
