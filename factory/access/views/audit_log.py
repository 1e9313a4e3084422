from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.models import AuditEntry
from factory.access.roles import Role
from factory.models import Factory
from factory.ui.pages import page
from factory.ui.pagination import paginate

SEARCHED = ("actor", "action", "target", "detail")
MAX_WORDS = 10


@page(Role.ADMIN)
def index(request: HttpRequest) -> HttpResponse:
    entries = AuditEntry.objects.all()
    if factory := request.GET.get("factory"):
        entries = entries.filter(factory__iexact=factory[:100])
    for word in request.GET.get("q", "")[:1000].split()[:MAX_WORDS]:
        anywhere = (Q(**{f"{column}__icontains": word}) for column in SEARCHED)
        entries = entries.filter(Q(*anywhere, _connector=Q.OR))
    context = {
        "page": paginate(request, entries, "-at"),
        "factories": Factory.objects.order_by("name").values_list("name", flat=True),
    }
    return render(request, "access/audit_log.html", context)
