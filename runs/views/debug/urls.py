from django.urls import path

from runs.views.debug import output, pane

urlpatterns = [
    path("pipelines/<str:name>/debug/", pane.debug, name="debug"),
    path("pipelines/<str:name>/debug/output/", output.show, name="debug-output"),
]
