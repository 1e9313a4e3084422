from django.urls import include, path

from triggers.alerts import views

of_alerts = [
    path("", views.index, name="alerts"),
    path("<int:pk>/close/", views.close_alert, name="alert-close"),
    path("rules/new/", views.edit_rule, name="alert-rule-new"),
    path("rules/<int:pk>/", views.edit_rule, name="alert-rule"),
    path("rules/<int:pk>/delete/", views.delete_rule, name="alert-rule-delete"),
    path("destinations/new/", views.edit_destination, name="destination-new"),
    path("destinations/<int:pk>/", views.edit_destination, name="destination"),
    path("destinations/<int:pk>/delete/", views.delete_destination, name="destination-delete"),
    path("destinations/<int:pk>/test/", views.test_destination, name="destination-test"),
    path("deliveries/<int:pk>/", views.delivery, name="delivery"),
]

urlpatterns = [path("factories/<str:factory>/alerts/", include(of_alerts))]
