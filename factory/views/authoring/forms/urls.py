from django.urls import path

from factory.views.authoring.forms.inspector import inspector
from factory.views.authoring.forms.new_connection import new_connection

urlpatterns = [
    path("inspector/<str:kind>/<str:name>/", inspector, name="inspector"),
    path("new-connection/<str:kind>/", new_connection, name="new-connection"),
]
