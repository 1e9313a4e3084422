from django.urls import path

from factory.sso import views

urlpatterns = [
    path("start/", views.start, name="sso-start"),
    path("callback/", views.callback, name="sso-callback"),
    path("move/", views.move, name="sso-move"),
]
