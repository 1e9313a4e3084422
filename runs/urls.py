from django.urls import include, path

from runs import health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("metrics", health.metrics, name="metrics"),
    path("", include("runs.callbacks")),
]
