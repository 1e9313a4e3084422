from django.urls import path

from factory.views import factories, time_zone

urlpatterns = [
    path("", factories.home, name="home"),
    path("time-zone/", time_zone.choose, name="time-zone"),
    path("factories/", factories.index, name="factories"),
]
