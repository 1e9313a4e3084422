from django.urls import path

from factory.views.authoring import gestures, json_view, new, page, publish

urlpatterns = [
    path("publish/", publish.publish, name="publish"),
    path("discard/", new.discard, name="discard-draft"),
    path("new/<kind:kind>/", new.new, name="new-definition"),
    path("<kind:kind>/<str:name>/json/", json_view.edit, name="definition"),
    path("<kind:kind>/<str:name>/edit/", page.edit, name="edit"),
    path("<kind:kind>/<str:name>/edit/gesture/", gestures.gesture, name="gesture"),
]
