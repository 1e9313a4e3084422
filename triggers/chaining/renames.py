"""A chain's sets, and the runs on their way to them, know each upstream pipeline by name."""

from factory.catalog.registry import Follower, Rename
from factory.definitions import kinds
from triggers.chaining.definition import CHAINING
from triggers.chaining.models import Arrival
from triggers.digests import digest
from triggers.sets.models import Member


class Chains(Follower):
    def follow(self, rename: Rename) -> None:
        if rename.kind != kinds.PIPELINE or rename.dry:
            return
        chains = rename.factory.triggers.filter(type=CHAINING)
        for arrival in Arrival.objects.filter(trigger__in=chains):
            arrival.pipeline_name = rename.of(arrival.pipeline_name)
            arrival.save(update_fields=["pipeline_name"])
        members = Member.objects.filter(set__trigger__in=chains)
        if rename.is_other_key:
            members.filter(digest=digest(rename.new_key)).delete()  # of a deleted namesake
        for member in members.filter(digest=digest(rename.old_key)):
            member.name, member.digest = rename.new, digest(rename.new_key)
            member.body |= {"pipelineName": rename.new}
            member.save(update_fields=["name", "digest", "body"])
