"""An OpenID Connect provider on loopback, which can also misbehave.

It demands PKCE and the client's secret, and a refresh token works only once.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from urllib.parse import unquote_plus, urlencode

from joserfc import jwt
from joserfc.jwk import RSAKey
from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.utils import redirect

CLIENT_ID = "headrace"
CLIENT_SECRET = "c1ient~s3cret+/=:%"
ROLES = "data-admins=admin,engineers=editor,engineers=viewer@production,analysts=viewer@production"
KEYS = [RSAKey.generate_key(2048, auto_kid=True) for _ in range(2)]
FORM = '<link rel="icon" href="data:,"><form method="post"><input name="sub" aria-label="Subject">'


def reply(body, status=200):
    return Response(json.dumps(body), status, content_type="application/json")


class Provider:
    def __init__(self):
        self.people = {}  # their claims, by subject
        self.signing_key = self.published_key = KEYS[0]
        self.metadata, self.forged = {}, {}  # laid over the discovery document, and ID tokens
        self.omitted = set()  # from the token endpoint's answers
        self.only_in_userinfo = set()
        self.before = {}  # by path: a function that runs first, and may answer instead
        self.calls = []
        self._codes, self._refresh_tokens, self._access_tokens = {}, {}, {}
        self._server = make_server("127.0.0.1", 0, Request.application(self._answer), threaded=True)
        self.issuer = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    @property
    def variables(self):
        return {
            "HEADRACE_OIDC_ISSUER": self.issuer,
            "HEADRACE_OIDC_CLIENT_ID": CLIENT_ID,
            "HEADRACE_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "HEADRACE_OIDC_ROLES": ROLES,
        }

    def _answer(self, request):
        name = request.path.strip("/").replace(".well-known/openid-configuration", "discovery")
        self.calls.append(name)
        instead = self.before.get(name, lambda: None)()
        return instead or getattr(self, f"_{name}", lambda _: Response(status=404))(request)

    def _discovery(self, request):
        paths = {
            "authorization_endpoint": "authorize",
            "token_endpoint": "token",
            "userinfo_endpoint": "userinfo",
            "jwks_uri": "keys",
        }
        addresses = {name: f"{self.issuer}/{path}" for name, path in paths.items()}
        return reply({"issuer": self.issuer, **addresses, **self.metadata})

    def _keys(self, request):
        return reply({"keys": [self.published_key.as_dict(private=False)]})

    def _authorize(self, request):
        asked = request.args
        remembered = asked.get("prompt") != "login" and request.cookies.get("provider")
        subject = request.form.get("sub") or remembered
        if subject not in self.people:
            return Response(FORM, content_type="text/html")
        self._codes[code := secrets.token_hex()] = subject, asked
        answer = urlencode({"code": code, "state": asked["state"]})
        response = redirect(f"{asked['redirect_uri']}?{answer}")
        response.set_cookie("provider", subject)
        return response

    def _token(self, request):
        form, basic = request.form, request.authorization
        secret = unquote_plus(basic.password) if basic else form.get("client_secret")
        if secret != CLIENT_SECRET:
            return reply({"error": "invalid_client", "error_description": f"Not {secret}"}, 401)
        if form["grant_type"] == "refresh_token":
            subject, more = self._refresh_tokens.pop(form["refresh_token"], None), {}
        else:
            subject, asked = self._codes.pop(form["code"], (None, {}))
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).rstrip(b"=").decode(), form["redirect_uri"]
            if proof != (asked.get("code_challenge"), asked.get("redirect_uri")):
                subject = None
            more = {"nonce": asked.get("nonce")}
        if subject not in self.people:
            return reply({"error": "invalid_grant"}, 400)
        self._access_tokens[access := secrets.token_hex()] = subject
        self._refresh_tokens[refresh := f"refresh-{secrets.token_hex()}"] = subject
        tokens = {"access_token": access, "token_type": "Bearer", "expires_in": 30}
        tokens |= {"refresh_token": refresh, "id_token": self._id_token(subject, more)}
        return reply({key: value for key, value in tokens.items() if key not in self.omitted})

    def _id_token(self, subject, more):
        now = int(time.time())
        claims = {"iss": self.issuer, "sub": subject, "aud": CLIENT_ID, "iat": now, "exp": now + 60}
        claims |= self.people[subject] | more | self.forged
        claims = {k: v for k, v in claims.items() if v is not None}
        claims = {k: v for k, v in claims.items() if k not in self.only_in_userinfo}
        if self.signing_key is None:
            parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
            return ".".join(base64.urlsafe_b64encode(x).decode().rstrip("=") for x in parts) + "."
        return jwt.encode({"alg": "RS256", "kid": self.published_key.kid}, claims, self.signing_key)

    def _userinfo(self, request):
        subject = self._access_tokens[request.authorization.token]
        return reply({"sub": subject, **self.people[subject], **self.forged})
