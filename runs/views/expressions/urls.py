from django.urls import path

from runs.views.expressions import pane

urlpatterns = [path("<kind:kind>/<str:name>/edit/expression/", pane.expression, name="expression")]
