from django.urls import URLPattern, URLResolver, include, path

from triggers.schedule.views import backfills, calendars

of_trigger = [
    path("backfill/", backfills.create, name="backfill"),
    path("backfills/<int:pk>/cancel/", backfills.cancel, name="cancel-backfill"),
    path("fire/", backfills.fire, name="fire-occurrence"),
    path("run-missed/<int:first>-<int:last>/", backfills.run_missed, name="run-missed"),
]

in_factory: list[URLPattern | URLResolver] = [
    path("triggers/<str:name>/", include(of_trigger)),
    path("calendars/", calendars.index, name="calendars"),
    path("new/calendar/", calendars.edit, name="calendar-new"),
    path("calendars/<str:name>/", calendars.show, name="calendar"),
    path("calendars/<str:name>/edit/", calendars.edit, name="calendar-edit"),
    path("calendars/<str:name>/import/", calendars.import_days, name="calendar-import"),
    path("calendars/<str:name>/delete/", calendars.delete, name="calendar-delete"),
]

urlpatterns = [path("factories/<str:factory>/", include(in_factory))]
