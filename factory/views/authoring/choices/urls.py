from django.urls import path

from factory.views.authoring.choices import views

urlpatterns = [
    path("<kind:kind>/<str:name>/edit/browse/", views.browse, name="browse"),
    path("<kind:kind>/<str:name>/edit/preview/", views.preview, name="preview-draft"),
    path("<kind:kind>/<str:name>/edit/test/", views.test, name="test-draft"),
]
