from django import template

from triggers.events import endpoint

register = template.Library()
register.simple_tag(endpoint.address, name="topic_address")
