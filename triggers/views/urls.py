from django.urls import include, path

from triggers.views import actions, editor, lists

in_factory = [
    path("triggers/", lists.index, name="triggers"),
    path("new/trigger/", editor.new, name="trigger-new"),
    path("triggers/<str:name>/edit/", editor.edit, name="trigger-edit"),
    path("triggers/<str:name>/clone/", editor.clone, name="trigger-clone"),
    path("triggers/<str:name>/start/", actions.start, name="trigger-start"),
    path("triggers/<str:name>/stop/", actions.stop, name="trigger-stop"),
    path("triggers/<str:name>/delete/", actions.delete, name="trigger-delete"),
    path("pipelines/<str:name>/triggers/", lists.card, name="pipeline-trigger-card"),
    path("pipelines/<str:name>/add-trigger/", lists.choose, name="pipeline-triggers"),
]

urlpatterns = [
    path("factories/<str:factory>/", include(in_factory)),
    path("", include("triggers.monitoring.urls")),
]
