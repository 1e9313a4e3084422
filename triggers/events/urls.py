from django.urls import include, path, re_path

from triggers.events import endpoint
from triggers.events.views import actions, log

in_factory = [
    path("events/", log.index, name="events"),
    path("events/<int:pk>/", log.show, name="event"),
    path("events/send/", actions.send, name="event-send"),
    path("events/replay/", actions.replay, name="replay-events"),
    path("topics/<str:topic>/api/events", endpoint.receive, name="event-topic"),
    # Where clients of Event Grid's namespaces post
    re_path(r"^topics/(?P<topic>[^/]+):publish\Z", endpoint.receive),
]

urlpatterns = [path("factories/<str:factory>/", include(in_factory))]
