"""A browser shows nothing for an unknown icon, and reports nothing. So every page is checked."""

import re

from tests.support.needs import ROOT

SPRITE = (ROOT / "templates/components/icons.svg").read_bytes()
KNOWN = set(re.findall(rb'<symbol id="([^"]+)"', SPRITE))


def middleware(get_response):
    def checked(request):
        response = get_response(request)
        if not response.streaming:
            unknown = set(re.findall(rb'<use href="#([^"]*)"', response.content)) - KNOWN
            assert not unknown, f"{request.path} shows icons that do not exist: {unknown}"
        return response

    return checked
