"""Single sign-on by OpenID Connect. Only `provider` needs the extra, so it is imported late."""
