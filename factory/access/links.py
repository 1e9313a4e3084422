"""One-time sign-in links: how a user gets in before they have a password."""

import secrets
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from factory.access import audit
from factory.access.models import User
from factory.access.tokens import digest
from factory.errors import Refused

LIFETIME = timedelta(hours=24)
# While passwords are off, only the local sessions that a link has opened since then count.
RESCUED = "rescued"
RESCUE_LIFETIME = timedelta(hours=8)


def issue(user: User) -> str:
    """Return the path of a new link, which replaces the user's earlier one."""
    if user.is_managed:
        raise Refused(f"{user} uses single sign-on, and can have no sign-in link.")
    text = secrets.token_hex(24)
    user.link_digest, user.link_expires_at = digest(text), timezone.now() + LIFETIME
    user.save(update_fields=["link_digest", "link_expires_at"])
    audit.record("created", f"sign-in link for {user}")
    return reverse("sign-in-link", args=[text])


def void(user: User) -> None:
    User.objects.filter(pk=user.pk).update(link_digest="", link_expires_at=None)


def redeem(text: str) -> User | None:
    holders = User.objects.filter(
        link_digest=digest(text), link_expires_at__gt=timezone.now(), is_active=True
    )
    user = holders.first()
    # Of two requests at once, only one changes the row.
    return user if holders.update(link_digest="", link_expires_at=None) else None
