"""Reads the dashboard's answers as a person would."""

import json

from lxml import html

HTMX = {"HX-Request": "true"}


def tree(response):
    assert response.status_code == 200, response.status_code
    return html.fromstring(response.text)


def texts(response, xpath):
    return [" ".join(found.text_content().split()) for found in tree(response).xpath(xpath)]


def text(response):
    return " ".join(tree(response).text_content().split())


def toast(response):
    return json.loads(response["HX-Trigger"])["toast"]["text"]
