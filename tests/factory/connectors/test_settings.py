"""A setting that changes a result works, or is refused before and during a run."""

import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import asyncssh
import pytest

from factory.catalog import readiness
from factory.connectors import inspection
from factory.connectors.files.stores import remote
from factory.connectors.files.stores.connect import open_store
from factory.connectors.files.stores.local import LocalStore
from factory.connectors.resolve import Resolver
from tests.support import needs
from tests.support.build import reference
from tests.support.lake import binary, dataset, failed, succeeded, table, text
from tests.support.stores import ftp_server, sftp_server

# They choose how fast, how often or through what Azure works, or they only label.
HARMLESS = """
    avroCompressionLevel blockSizeInMB dataIntegrationUnits deserializer
    disableMetricsCollection distcpSettings enableStaging operationTimeout parallelCopies
    produceAdditionalTypes serializer sinkRetryCount sinkRetryWait sourceRetryCount sourceRetryWait
    sqlWriterUseTableLock stagingSettings writeBatchTimeout allowCopyCommand
"""
MODELS = re.compile(
    r"(Avro|AzureBlobFS|AzureDatabricksDeltaLake|AzureMySql|AzurePostgreSql|AzureSql|Binary|Blob"
    r"|DelimitedText|Excel|FileSystem|Http|Json|LakeHouseTable|MySql|Oracle|Orc|Parquet|Rest"
    r"|PostgreSqlV2|SnowflakeV2|Sql|SqlDW|SqlMI|SqlServer|Xml)(Source|Sink)"
    r"|\w+(Read|Write)Settings|(Copy|Lookup|Delete|GetMetadata)ActivityTypeProperties"
    r"|(Avro|DelimitedText|Excel|Json|Orc|Parquet|Xml)DatasetTypeProperties|(Text|Json)Format"
)


def test_each_setting_in_microsofts_sdk_is_named_in_the_source_or_harmless():
    from azure.mgmt.datafactory import models

    folders = (needs.ROOT / "factory/connectors", needs.ROOT / "runs/activities")
    source = "".join(file.read_text() for each in folders for file in each.rglob("*.py"))
    settings = {
        each._rest_name
        for name in filter(MODELS.fullmatch, dir(models))
        for each in getattr(models, name)()._attr_to_rest_field.values()
    }
    assert len(settings) > 100
    unknown = {each for each in settings if not re.search(f'[".]{each}[".]', source)}
    assert unknown == set(HARMLESS.split())


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"preserve": ["ACL"]}, "the Copy's preserve"),
        ({"source": {"storeSettings": {"listAfter": "b"}}}, "storeSettings.listAfter"),
        ({"source": {"versionAsOf": 0}}, "versionAsOf"),
        ({"sink": {"storeSettings": {"expiryDateTime": "2030-01-01"}}}, "expiryDateTime"),
        ({"sink": {"allowPolyBase": True, "polyBaseSettings": {"rejectValue": 5}}}, "rejectValue"),
        ({"origin": text("in/a.csv", location={"fileName": "a", "version": "7"})}, "a version"),
        ({"target": dataset("Orc", "out/a", orcCompressionCodec="lzo")}, "orcCompressionCodec"),
        ({"origin": table("t"), "source": {"isolationLevel": "Chaos"}}, "isolationLevel"),
        ({"origin": table("t"), "source": {"dateFilterColumn": "sent"}}, "dateFilterColumn"),
    ],
)
def test_what_cannot_be_applied_is_refused_and_foreseen(lake, given, said):
    lake.write("in/a.csv", "a\n1\n")
    assert said in failed(
        lake.attempt_copy(**{"origin": text("in/a.csv"), "target": text("out/a"), **given})
    )
    assert said in readiness.report(lake.factory, "main").missing[0].reason
    assert lake.files("out") == []


@pytest.mark.parametrize(
    "key", ["wildcardFileName", "wildcardFolderPath", "prefix", "fileListPath"]
)
def test_an_object_is_no_name(lake, key):
    lake.write("in/a.csv", "a\n1\n")
    source = {"storeSettings": {key: '@json(\'{"name": "a.csv"}\')'}}
    assert f"'{key}' must be text, but it is an object" in failed(
        lake.attempt_copy(text("in/"), text("out/"), source=source)
    )


def test_ready_made_text_is_written_as_it_is(lake):
    target = text("out/a.json", quoteChar="", columnDelimiter="\t", firstRowAsHeader=False)
    lake.copy(table("t"), target, source={"query": "SELECT '{\n\"a\": 1\n}' AS doc"})
    assert lake.read("out/a.json") == '{\n"a": 1\n}\r\n'
    attempt = lake.attempt_copy(table("t"), target, source={"query": "SELECT 'a\nb' AS x, 1 AS y"})
    assert "no quoteChar" in failed(attempt)


def test_decimals_as_text(lake):
    query, service = (
        "SELECT CAST(1.5 AS decimal(9,2)) AS v, 2 AS n",
        reference("LinkedService", "warehouse"),
    )
    found = lake.run("Lookup", table("t"), source={"query": query}, treatDecimalAsString=True)
    ran = lake.run(
        "Script", linkedServiceName=service, scripts=[{"text": query}], treatDecimalAsString=True
    )
    assert (
        [found.output["firstRow"]] == ran.output["resultSets"][0]["rows"] == [{"v": "1.50", "n": 2}]
    )


def test_a_scripts_log_goes_to_its_store(lake):
    def run(**where):
        logging = {"logDestination": "ExternalStore", "logLocationSettings": where}
        service, scripts = reference("LinkedService", "warehouse"), [{"text": "PRINT 'é'"}]
        return lake.run("Script", linkedServiceName=service, scripts=scripts, logSettings=logging)

    output = succeeded(run(linkedServiceName=reference("LinkedService", "lake"), path="logs"))
    assert lake.read(f"{output['outputLogsLocation']}log.txt") == output["outputLogs"] == "é"
    assert "need logLocationSettings" in failed(run())
    assert not readiness.report(lake.factory, "main").runnable


def test_outputs_have_the_members_of_an_integration_runtime(lake):
    lake.write("in/a.csv", "a\n1\n")
    attempts = [lake.attempt_copy(text(f"in/{name}.csv"), text("out/")) for name in "ab"]
    for attempt in attempts:
        assert attempt.output["dataConsistencyVerification"] == {
            "VerificationResult": "NotVerified"
        }
    for attempt in [*attempts, lake.run("Lookup", text("in/a.csv"))]:
        assert attempt.output["durationInQueue"] == {"integrationRuntimeQueue": 0}
        assert attempt.output["billingReference"]["billableDuration"][0]["duration"] == 0


class TestConsistency:
    MOVE = {
        "source": {"storeSettings": {"deleteFilesAfterCompletion": True}},
        "validateDataConsistency": True,
    }

    def test_a_source_that_changes_fails_or_is_skipped_and_stays(self, lake, monkeypatch):
        def changing(store, path, spare):
            if path.endswith("a"):
                lake.write(path, lake.read(path) + "more")
            return fetch(store, path, spare)

        fetch = LocalStore.fetch
        monkeypatch.setattr(LocalStore, "fetch", changing)
        lake.write("in/a", "1"), lake.write("in/b", "2")
        assert "in/a changed while" in failed(
            lake.attempt_copy(binary("in/"), binary("out/"), **self.MOVE)
        )
        output = lake.copy(
            binary("in/"), binary("out/"), skipErrorFile={"dataInconsistency": True}, **self.MOVE
        )
        assert output["dataConsistencyVerification"] == {
            "VerificationResult": "Verified",
            "InconsistentData": "Skipped",
        }
        assert (output["filesSkipped"], lake.files("in"), lake.files("out")) == (1, ["a"], ["b"])

    def test_a_sink_that_keeps_other_bytes_fails_before_the_source_goes(self, lake, monkeypatch):
        monkeypatch.setattr(LocalStore, "put", lambda store, file, path: lake.write(path, "2"))
        lake.write("in/a", "1")
        assert "does not hold what" in failed(
            lake.attempt_copy(binary("in/"), binary("out/"), **self.MOVE)
        )
        assert lake.files("in") == ["a"]


class TestServers:
    def test_sftp_that_gives_no_sizes(self, live, tmp_path):
        def empty(server, *arguments):
            attributes = asyncssh.SFTPAttrs.from_local(asyncssh.SFTPServer.stat(server, *arguments))
            attributes.size = 0
            return attributes

        (tmp_path / "a").write_bytes(content := b"0123456789" * 20_000)
        with sftp_server(tmp_path, stat=empty) as server:
            live.service("remote", **server.linked_service)
            for n, given in enumerate([{}, {"disableChunking": True}]):
                live.copy(
                    binary("/a", service="remote"),
                    binary(f"out/{n}"),
                    source={"storeSettings": given},
                )
                assert live.read(f"out/{n}") == content.decode()

    def test_sftp_that_allows_no_rename(self, live, tmp_path):
        def refuse(*arguments):
            raise asyncssh.SFTPOpUnsupported("no")

        (old := tmp_path / "a").write_text("old")
        live.write("in/a", "new")
        with sftp_server(tmp_path, rename=refuse, posix_rename=refuse) as server:
            live.service("remote", **server.linked_service)
            ends = binary("in/a"), binary("/a", service="remote")
            assert "set useTempFileRename to false" in failed(live.attempt_copy(*ends))
            assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")
            live.copy(*ends, sink={"storeSettings": {"useTempFileRename": False}})
            assert old.read_text() == "new"

    def test_ftp_is_encrypted_and_verified_unless_told_otherwise(
        self, live, ftps, tmp_path, monkeypatch
    ):
        def attempt(server):
            live.service(
                "remote",
                **server.linked_service
                | dict.fromkeys(["enableSsl", "enableServerCertificateValidation"]),
            )
            return live.run(
                "GetMetadata", binary("absent/a", service="remote"), fieldList=["exists"]
            )

        assert "is not trusted" in failed(attempt(ftps))
        monkeypatch.setenv("SSL_CERT_FILE", str(ftps.certificate))
        assert succeeded(attempt(ftps)) == {"exists": False}
        with ftp_server(tmp_path) as plain:
            assert "offers no TLS" in failed(attempt(plain))

    def test_a_version_in_s3(self, live, s3):
        s3.create(box := uuid4().hex)
        s3.client().put_bucket_versioning(Bucket=box, VersioningConfiguration={"Status": "Enabled"})
        first, _ = (s3.client().put_object(Bucket=box, Key="a", Body=f"v\n{n}") for n in (1, 2))
        live.service("remote", **s3.linked_service)
        old = text(f"{box}/a", service="remote")
        old["typeProperties"]["location"]["version"] = first["VersionId"]
        assert live.lookup(old) == [{"v": "1"}]
        assert "neither written nor deleted" in failed(live.run("Delete", old))

    @pytest.mark.parametrize(
        ("forced", "start"), [(None, "box.s3.invalid/a"), (True, "s3.invalid/box/a")]
    )
    def test_where_a_compatible_store_has_its_bucket(self, live, s3, monkeypatch, forced, start):
        """The address is only built."""
        monkeypatch.setattr(remote, "check_address", lambda endpoint: None)
        given = {
            "type": "AmazonS3Compatible",
            "serviceUrl": "https://s3.invalid",
            "forcePathStyle": forced,
        }
        live.service("remote", **s3.linked_service | given)
        with open_store(Resolver(live.factory).linked_service("remote")) as store:
            url = store.client.generate_presigned_url("get_object", {"Bucket": "box", "Key": "a"})
        assert url.startswith(f"https://{start}")

    def test_a_blobs_metadata_and_a_containers_own_signature(self, live, azurite):
        from azure.storage.blob import generate_container_sas

        azurite.create(box := uuid4().hex)
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        signature = generate_container_sas(
            azurite.account, box, azurite.key, permission="rwl", expiry=tomorrow
        )
        live.service("remote", "AzureBlobStorage", sasUri=f"{azurite.endpoint}/{box}?{signature}")
        assert inspection.test_connection(live.factory, "remote").startswith("Connected")
        live.write("in/a", "1")
        sink = {"storeSettings": {"metadata": [{"name": "batch", "value": "7"}]}}
        assert "sets metadata" in failed(
            live.attempt_copy(binary("in/a"), binary("out/a"), sink=sink)
        )
        live.copy(binary("in/a"), binary(f"{box}/a", service="remote"), sink=sink)
        assert azurite.client().get_blob_client(box, "a").get_blob_properties().metadata == {
            "batch": "7"
        }
