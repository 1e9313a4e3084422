from django.urls import path

from factory.access.views import signing_in

urlpatterns = [
    path("sign-in/", signing_in.sign_in, name="sign-in"),
    path("sign-in/<str:text>", signing_in.sign_in_by_link, name="sign-in-link"),
    path("sign-out/", signing_in.sign_out, name="logout"),
    path("password/", signing_in.password, name="password_change"),
]
