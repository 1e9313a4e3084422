from collections.abc import Iterator

from django.conf import settings
from django.urls import reverse

from factory.doctor.findings import Finding, advice, check, failed, ok
from factory.sso.errors import NoAnswer


@check("sign-on")
def discovery() -> Iterator[Finding]:
    if not settings.OIDC_ISSUER:
        return
    from factory.sso import provider

    try:
        unknown_scopes = provider.check()
    except NoAnswer as refusal:
        remedy = "Check HEADRACE_OIDC_ISSUER, and that this machine reaches and trusts it."
        yield failed(refusal.message, remedy)
        return
    yield ok(
        f"{settings.OIDC_ISSUER} publishes its addresses and keys. It must allow the redirect URI "
        f"{settings.PUBLIC_URL}{reverse('sso-callback')}. Only a sign-in tries the client's secret."
    )
    if unknown_scopes:
        message = f"The provider does not list these scopes: {', '.join(unknown_scopes)}."
        yield advice(message, "If signing in fails, take them out of HEADRACE_OIDC_SCOPES.")
