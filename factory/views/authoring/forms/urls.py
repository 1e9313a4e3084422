from django.urls import path

import factory.views.urls  # noqa: F401 (it registers the converter of kinds)
from factory.views.authoring.forms.inspector import inspector
from factory.views.authoring.forms.new_connection import new_connection

urlpatterns = [
    path("<kind:kind>/<str:name>/edit/inspector/", inspector, name="inspector"),
    path("new-connection/<kind:kind>/", new_connection, name="new-connection"),
]
