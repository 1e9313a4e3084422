from django.contrib import admin
from django.urls import include, path

from factory.access.views import signing_in

AUTHORING = [
    "factory.views.authoring.urls",
    "factory.views.authoring.forms.urls",
    "factory.views.authoring.choices.urls",
    "factory.views.renaming",
    "runs.views.expressions.urls",
    "runs.views.debug.urls",
    "runs.views.finder",
    "triggers.views.copy_data.urls",
]

urlpatterns = [
    # The admin's own would not audit a new password, or have the provider ask who comes next.
    path("admin/password_change/", signing_in.password),
    path("admin/logout/", signing_in.sign_out),
    path("admin/", admin.site.urls),
    path("", include("factory.access.urls")),
    path("sso/", include("factory.sso.urls")),
    # Routes for programs
    path("", include("factory.api.urls")),
    path("", include("runs.api.urls")),
    path("", include("triggers.api.urls")),
    path("", include("triggers.schedule.api")),
    path("", include("runs.urls")),
    path("", include("triggers.events.urls")),
    # Pages
    path("", include("factory.views.urls")),
    *(path("factories/<str:factory>/", include(each)) for each in AUTHORING),
    path("", include("runs.views.urls")),
    path("", include("triggers.views.urls")),
    path("", include("triggers.schedule.urls")),
    path("", include("triggers.tumbling.urls")),
    path("", include("triggers.alerts.urls")),
    # What is left of Data Factory's address space answers in JSON too.
    path("", include("factory.api.base.urls")),
]
