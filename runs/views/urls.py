from django.urls import path

from runs.views import cluster

urlpatterns = [
    path("cluster/banner/", cluster.banner, name="cluster-banner"),
]
