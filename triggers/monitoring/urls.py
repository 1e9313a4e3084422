from django.urls import URLPattern, URLResolver, include, path

from triggers.schedule import views
from triggers.tumbling.views import windows
from triggers.views import detail
from triggers.views.history import actions, pages
from triggers.views.overview import page

of_trigger = [
    path("", detail.show, name="trigger"),
    path("windows/<int:number>/", windows.show, name="window"),
    path("windows/rerun/", windows.rerun, name="rerun-windows"),
    path("windows/cancel/", windows.cancel, name="cancel-windows"),
    path("backfill/", views.create, name="backfill"),
    path("backfills/<int:pk>/cancel/", views.cancel, name="cancel-backfill"),
    path("fire/", views.fire, name="fire-occurrence"),
    path("run-missed/", views.run_missed, name="run-missed"),
]

in_factory: list[URLPattern | URLResolver] = [
    path("", page.show, name="overview"),
    path("trigger-runs/", pages.index, name="trigger-runs"),
    path("trigger-runs/rerun/", actions.rerun_selected, name="rerun-trigger-runs"),
    path("trigger-runs/cancel/", actions.cancel_selected, name="cancel-trigger-runs"),
    path("trigger-runs/<str:trigger_run_id>/", pages.show, name="trigger-run"),
    path("triggers/<str:name>/", include(of_trigger)),
]

urlpatterns = [path("factories/<str:factory>/", include(in_factory))]
