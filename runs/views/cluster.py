from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.ui.pages import page
from runs.templatetags.cluster import cluster_banner


@page(Role.VIEWER, anywhere=True)
def banner(request: HttpRequest) -> HttpResponse:
    return render(request, "components/cluster_banner.html", cluster_banner())
