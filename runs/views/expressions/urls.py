from django.urls import path

from runs.views.expressions import pane

urlpatterns = [path("expression/<str:kind>/<str:name>/", pane.expression, name="expression")]
