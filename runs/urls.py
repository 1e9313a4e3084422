from django.urls import include, path

from runs import monitoring

urlpatterns = [
    path("healthz", monitoring.healthz, name="healthz"),
    path("metrics", monitoring.metrics, name="metrics"),
    path("", include("runs.callbacks")),
]
