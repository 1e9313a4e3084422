"""Someone at the dashboard, without a browser."""

import re
from urllib.parse import urlsplit

import requests


class Visitor:
    def __init__(self, product, cookies=()):
        self.url = product.url
        self.session = requests.Session()
        self.session.cookies.update(cookies)

    def get(self, path):
        return self.session.get(self.url + path, timeout=60, allow_redirects=False)

    def post(self, path, /, **fields):
        if "csrftoken" not in self.session.cookies:
            self.get("/sign-in/")
        fields["csrfmiddlewaretoken"] = self.session.cookies["csrftoken"]
        return self.session.post(self.url + path, fields, timeout=60, allow_redirects=False)

    def submit(self, path, /, **fields):
        """A form that is accepted leads to another page."""
        response = self.post(path, **fields)
        assert response.status_code == 302, response.text

    def follow(self, link):
        assert self.get(urlsplit(link).path).status_code == 302

    def set_password(self, password):
        self.submit("/password/", new_password1=password, new_password2=password)

    def signs_in(self, username, password):
        return self.post("/sign-in/", username=username, password=password).status_code == 302

    def invite(self, username, role):
        """Returns the new user's one-time link."""
        page = self.post("/users/new/", username=username, role=role, is_active="on").text
        return re.search(r"http://[\d.:]+/sign-in/[\w-]+", page)[0]

    def new_token(self, name, role, **fields):
        page = self.post("/tokens/new/", name=name, role=role, **fields).text
        return re.search(r"hr_\w{48}", page)[0]

    def browse(self, *starts, pattern):
        """Follows links to paths that fit, one for each kind of id. Returns each path's status."""
        statuses, kinds, paths = {}, set(), list(starts)
        for path in paths:
            kind = re.sub(r"(?<=/)[^/]*\d[^/]*", "", path)
            if kind not in kinds and re.fullmatch(pattern, path):
                kinds.add(kind)
                response = self.get(path)
                statuses[path] = response.status_code
                paths += re.findall(r'(?:href|hx-get)="(/[^"?#]*)"', response.text)
        return statuses
