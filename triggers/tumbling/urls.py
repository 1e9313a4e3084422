from django.urls import include, path

from triggers.tumbling.views import windows

of_trigger = [
    path("windows/<int:number>/", windows.show, name="window"),
    path("windows/rerun/", windows.rerun_range, name="rerun-windows"),
    path("windows/cancel/", windows.cancel_range, name="cancel-windows"),
]

urlpatterns = [path("factories/<str:factory>/triggers/<str:name>/", include(of_trigger))]
