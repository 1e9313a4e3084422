from django.urls import path

from triggers.views.copy_data import page

urlpatterns = [path("new/pipelines/copy-data/", page.show, name="copy-data")]
