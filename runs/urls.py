from django.urls import include, path

from runs import monitoring

urlpatterns = [
    path("healthz", monitoring.healthz, name="healthz"),
    path("", include("runs.callbacks")),
]
