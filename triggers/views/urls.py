from django.urls import include, path

from triggers.views import actions, detail, editor, lists
from triggers.views.history import pages, selections
from triggers.views.map import page as map_page
from triggers.views.overview import page
from triggers.views.week import page as week

in_factory = [
    path("", page.show, name="overview"),
    path("week/", week.show, name="week"),
    path("map/", map_page.show, name="map"),
    path("trigger-runs/", pages.index, name="trigger-runs"),
    path("trigger-runs/rerun/", selections.rerun_selected, name="rerun-trigger-runs"),
    path("trigger-runs/cancel/", selections.cancel_selected, name="cancel-trigger-runs"),
    path("trigger-runs/fire/", selections.fire_selected, name="fire-trigger-runs"),
    path("trigger-runs/<str:trigger_run_id>/", pages.show, name="trigger-run"),
    path("triggers/", lists.index, name="triggers"),
    path("new/trigger/", editor.new, name="trigger-new"),
    path("triggers/<str:name>/", detail.show, name="trigger"),
    path("triggers/<str:name>/edit/", editor.edit, name="trigger-edit"),
    path("triggers/<str:name>/clone/", editor.clone, name="trigger-clone"),
    path("triggers/<str:name>/start/", actions.start, name="trigger-start"),
    path("triggers/<str:name>/stop/", actions.stop, name="trigger-stop"),
    path("triggers/<str:name>/delete/", actions.delete, name="trigger-delete"),
    path("pipelines/<str:name>/triggers/", lists.card, name="pipeline-trigger-card"),
    path("pipelines/<str:name>/add-trigger/", lists.choose, name="pipeline-triggers"),
]

urlpatterns = [path("factories/<str:factory>/", include(in_factory))]
