import json
from io import StringIO

from cryptography.fernet import Fernet
from django.core.management import call_command
from django.db import models
from django.db.models.functions import Cast

from factory.models import Upload

OLD, NEW, OTHER = (Fernet.generate_key().decode() for _ in range(3))


def raw(token):
    return models.Value(token, models.TextField())


def as_in_0_1(key, value):
    return raw(Fernet(key).encrypt(json.dumps(value).encode()).decode())


def store(value):
    return Upload.objects.create(data=value)


def opened_by(key):
    """Every upload, read without Headrace's code."""
    tokens = Upload.objects.values_list(Cast("data", models.TextField()), flat=True)
    return sorted(json.loads(Fernet(key).decrypt(token)) for token in tokens)


def rotate(*options):
    output = StringIO()
    call_command("rotate-key", *options, stdout=output, stderr=output)
    return output.getvalue()
