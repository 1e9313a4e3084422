from django.urls import include, path

from triggers.views import actions, editor, listing

in_factory = [
    path("triggers/", listing.index, name="triggers"),
    path("new/trigger/", editor.new, name="trigger-new"),
    path("triggers/<str:name>/edit/", editor.edit, name="trigger-edit"),
    path("triggers/<str:name>/clone/", editor.clone, name="trigger-clone"),
    path("triggers/<str:name>/start/", actions.start, name="trigger-start"),
    path("triggers/<str:name>/stop/", actions.stop, name="trigger-stop"),
    path("triggers/<str:name>/delete/", actions.delete, name="trigger-delete"),
    path("pipelines/<str:name>/triggers/", listing.card, name="pipeline-trigger-card"),
    path("pipelines/<str:name>/add-trigger/", listing.choose, name="pipeline-triggers"),
]

urlpatterns = [
    path("factories/<str:factory>/", include(in_factory)),
    path("", include("triggers.monitoring.urls")),
]
