from django.urls import URLPattern, URLResolver, include, path

from triggers.monitoring import actions, backfills, detail, history, overview, windows

of_trigger = [
    path("", detail.show, name="trigger"),
    path("windows/<int:number>/", windows.show, name="window"),
    path("windows/rerun/", windows.rerun, name="rerun-windows"),
    path("windows/cancel/", windows.cancel, name="cancel-windows"),
    path("backfill/", backfills.create, name="backfill"),
    path("backfills/<int:pk>/cancel/", backfills.cancel, name="cancel-backfill"),
    path("fire/", backfills.fire, name="fire-occurrence"),
    path("run-missed/", backfills.run_missed, name="run-missed"),
]

in_factory: list[URLPattern | URLResolver] = [
    path("", overview.show, name="overview"),
    path("trigger-runs/", history.index, name="trigger-runs"),
    path("trigger-runs/rerun/", actions.rerun_selected, name="rerun-trigger-runs"),
    path("trigger-runs/cancel/", actions.cancel_selected, name="cancel-trigger-runs"),
    path("trigger-runs/<str:trigger_run_id>/", history.show, name="trigger-run"),
    path("triggers/<str:name>/", include(of_trigger)),
]

urlpatterns = [path("factories/<str:factory>/", include(in_factory))]
