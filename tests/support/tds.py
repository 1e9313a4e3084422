"""A server on loopback that speaks enough of SQL Server's protocol, MS-TDS, for the real driver.

It runs no SQL. A test scripts its answers, and reads what it was sent.
"""

import io
import re
import socketserver
import ssl
import struct
import threading
import uuid
from contextlib import contextmanager, suppress
from ctypes.util import find_library
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from tests.support import needs

BATCH, RPC, ANSWER, ATTENTION, LOGIN, PRELOGIN = 1, 3, 4, 6, 16, 18
EXECUTE_SQL, PREPARE, EXECUTE, PREPARE_AND_EXECUTE = 10, 11, 12, 13
DONE, DONE_PROC, DONE_IN_PROC = 0xFD, 0xFE, 0xFF
MORE, FAILED, COUNTED, STOPPED = 0x01, 0x02, 0x10, 0x20
COLLATION = bytes.fromhex("0904d00034")
INTEGER_BYTES = {"tinyint": 1, "smallint": 2, "int": 4, "bigint": 8}


@dataclass
class Rows:
    columns: dict  # each name's type, as T-SQL declares it
    rows: list = field(default_factory=list)  # times as text, so that they can have seven digits


@dataclass
class Count:
    rows: int


@dataclass
class Message:
    """A PRINT, or from severity 11 an error."""

    text: str
    severity: int = 0
    number: int = 0


def error(text, number=50000):
    return Message(text, 16, number)


def described(columns, identity=None):
    """What sp_describe_first_result_set says of these columns."""
    names = {"name": "nvarchar(128)", "is_nullable": "bit", "system_type_name": "nvarchar(256)"}
    rows = [(name, True, declared, name == identity) for name, declared in columns.items()]
    return Rows(names | {"is_identity_column": "bit"}, rows)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port, self.certificate = self.server_address[1], certificate
        self.logins, self.statements, self.script = [], [], []
        self.batches = []  # the statements whose settings and temporary tables outlast them

    def on(self, pattern, *answers):
        """The newest pattern that is found in a statement, or in its parameters, answers it."""
        self.script.insert(0, (re.compile(pattern, re.DOTALL), answers))

    def table(self, name, columns, keys=(), identity=None):
        self.on(rf"^SELECT OBJECT_ID.* {re.escape(name)}$", Rows({"": "int"}, [(1,)]))
        self.on(
            rf"describe_first.* SELECT \* FROM {re.escape(name)} $", described(columns, identity)
        )
        self.on(
            rf"is_primary_key.* {re.escape(name)}$",
            Rows({"name": "nvarchar(128)"}, [*zip(keys, strict=True)]),
        )

    def sent(self, pattern=""):
        return [each for each in self.statements if re.search(pattern, each[0])]

    def answers(self, sql, values):
        self.statements.append((sql := re.sub(r"@P\d+", "?", sql).strip(), values))
        whole = " ".join([sql, *map(str, values)])
        if re.match(r"SELECT (OBJECT|SCHEMA)_ID", sql):
            usual = [Rows({"": "int"}, [(None,)])]
        else:
            usual = [Count(1)] if sql.startswith("INSERT") else []
        return next((each for pattern, each in self.script if pattern.search(whole)), usual)


@contextmanager
def running(certificate=None):
    with Server(certificate) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01], daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()


class _Connection(socketserver.BaseRequestHandler):
    tls = None

    def handle(self):
        self.prepared = []
        with suppress(EOFError, OSError):
            while True:
                kind, body = self.receive()
                if kind == PRELOGIN:
                    self.greet()
                elif kind == LOGIN:
                    self.send(self.sign_in(body))
                elif kind == ATTENTION:
                    self.send(_done(DONE, STOPPED))
                elif kind == BATCH:
                    sql = body[int.from_bytes(body[:4], "little") :].decode("utf-16-le")
                    self.server.batches.append(sql)
                    self.send(_tokens(self.server.answers(sql, []), DONE) + _done(DONE))
                else:
                    self.send(self.calls(io.BytesIO(body[int.from_bytes(body[:4], "little") :])))

    def greet(self):
        # Its version, and whether it encrypts.
        options = struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF) + bytes([16, 0, 0, 0, 0, 0])
        self.send(options + (b"\x03" if self.server.certificate else b"\x02"))
        if not self.server.certificate:
            return
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.load_cert_chain(self.server.certificate)
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = context.wrap_bio(self.incoming, self.outgoing, server_side=True)
        while not tls.version():  # the handshake travels inside packets
            self.incoming.write(self.receive()[1])
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
            if self.outgoing.pending:
                self.send(self.outgoing.read(), PRELOGIN)
        self.tls = tls

    def sign_in(self, body):
        def part(at, width=2):
            start, size = struct.unpack_from("<HH", body, at)
            return body[start : start + size * width]

        password = bytes(((each ^ 0xA5) << 4 | (each ^ 0xA5) >> 4) & 0xFF for each in part(44))
        login = {
            "user": part(40).decode("utf-16-le"),
            "password": password.decode("utf-16-le"),
            "database": part(68).decode("utf-16-le"),
            "read_only": bool(body[26] & 0x20),
            "token": "",
        }
        at = int.from_bytes(part(56, 1), "little")
        while at and body[at] != 0xFF:
            feature, size = struct.unpack_from("<BI", body, at)
            if feature == 2:
                length = int.from_bytes(body[at + 6 : at + 10], "little")
                login["token"] = body[at + 10 : at + 10 + length].decode("utf-16-le")
            at += 5 + size
        self.server.logins.append(login)
        version = b"\x01\x74\x00\x00\x04" + _short_text("Microsoft SQL Server") + b"\x10\0\0\0"
        return (
            _sized(0xE3, b"\x07\x05" + COLLATION + b"\0")
            + _sized(0xAD, version)
            + _sized(0xE3, b"\x04" + _short_text("4096") * 2)
            + (b"\xae\x02\0\0\0\0\xff" if login["token"] else b"")
            + _done(DONE)
        )

    def calls(self, stream):
        answer, more = b"", True
        while more:
            size = _number(stream, 2)
            procedure = (
                _number(stream, 2) if size == 0xFFFF else stream.read(size * 2).decode("utf-16-le")
            )
            stream.read(2)
            values = []
            while (mark := stream.read(1)) not in (b"", b"\xff"):
                stream.read(mark[0] * 2 + 1)
                values.append(_parameter(stream))
            more = bool(mark and stream.tell() < len(stream.getvalue()))
            answer += self.call(procedure, values) + _done(DONE_PROC, MORE * more)
        return answer

    def call(self, procedure, values):
        answers, handle = [], b""
        if procedure in (PREPARE, PREPARE_AND_EXECUTE):
            self.prepared.append(values[2])
            handle = b"\xac\0\0\0\x01\0\0\0\0\0\0\x26\x04\x04" + struct.pack(
                "<i", len(self.prepared)
            )
        if procedure == PREPARE_AND_EXECUTE:
            answers = self.server.answers(values[2], values[3:])
        elif procedure == EXECUTE:
            answers = self.server.answers(self.prepared[values[0] - 1], values[1:])
        elif procedure == EXECUTE_SQL:
            answers = self.server.answers(values[0], values[2:])
        elif "undeclared_parameters" in str(procedure):  # as for a temporary table
            answers = [error("The parameters cannot be described.", 11501)]
        return _tokens(answers, DONE_IN_PROC) + b"\x79\0\0\0\0" + handle

    def receive(self):
        body = b""
        while True:
            kind, status, size = struct.unpack(">BBH4x", self.read(8))
            body += self.read(size - 8)
            if status & 1:
                return kind, body

    def read(self, size):
        data = b""
        while len(data) < size:
            with suppress(ssl.SSLWantReadError):
                more = (self.tls.read if self.tls else self.request.recv)(size - len(data))
                if not more:
                    raise EOFError
                data += more
                continue
            if not (encrypted := self.request.recv(65536)):
                raise EOFError
            self.incoming.write(encrypted)
        return data

    def send(self, body, kind=ANSWER):
        for start in range(0, len(body), 4000):
            piece = body[start : start + 4000]
            packet = struct.pack(">BBH4x", kind, start + 4000 >= len(body), len(piece) + 8) + piece
            if self.tls:
                self.tls.write(packet)
                packet = self.outgoing.read()
            self.request.sendall(packet)


def _number(stream, size):
    return int.from_bytes(stream.read(size), "little")


def _parameter(stream):
    kind = _number(stream, 1)
    if kind in (0xA5, 0xA7, 0xE7):
        is_long = _number(stream, 2) == 0xFFFF
        stream.read(0 if kind == 0xA5 else 5)
        size = _number(stream, 8 if is_long else 2)
        if size in (2**64 - 1, 0xFFFF):
            return None
        chunks = iter(lambda: stream.read(_number(stream, 4)), b"")
        data = b"".join(chunks) if is_long else stream.read(size)
        return data if kind == 0xA5 else data.decode("cp1252" if kind == 0xA7 else "utf-16-le")
    if kind == 0x63:
        stream.read(9)
        size = _number(stream, 4)
        return None if size == 2**32 - 1 else stream.read(size).decode("utf-16-le")
    described = stream.read(3 if kind in (0x6A, 0x6C) else 1)
    if not (data := stream.read(_number(stream, 1))):
        return None
    if kind in (0x6A, 0x6C):
        return Decimal(f"{'-' * (not data[0])}{int.from_bytes(data[1:], 'little')}e-{described[2]}")
    readers = {
        0x26: lambda: int.from_bytes(data, "little", signed=len(data) > 1),
        0x68: lambda: bool(data[0]),
        0x6D: lambda: struct.unpack("<d", data)[0],
    }
    return readers[kind]()


def _tokens(answers, done):
    data = b""
    for each in answers:
        if isinstance(each, Rows):
            kinds = list(map(_type, each.columns.values()))
            data += struct.pack("<BH", 0x81, len(kinds))
            for name, (description, _) in zip(each.columns, kinds, strict=True):
                data += b"\0\0\0\0\x01\0" + description + _short_text(name)
            for row in each.rows:
                data += b"\xd1" + b"".join(
                    write(x) for x, (_, write) in zip(row, kinds, strict=True)
                )
            data += _done(done, MORE | COUNTED, len(each.rows), 0xC1)
        elif isinstance(each, Count):
            data += _done(done, MORE | COUNTED, each.rows, 0xC3)
        else:
            text = each.text.encode("utf-16-le")
            body = struct.pack("<IBBH", each.number, 1, each.severity, len(text) // 2) + text
            is_error = each.severity > 10
            data += _sized(0xAA if is_error else 0xAB, body + bytes(6))
            data += _done(done, MORE | FAILED) if is_error else b""
    return data


def _type(declared):
    """How a column of it is described, and how a value is written."""
    word, *sizes = re.findall(r"\w+", declared)
    if word in ("nvarchar", "varbinary"):

        def long_value(value):
            if value is None:
                return b"\xff\xff"
            data = value if isinstance(value, bytes) else value.encode("utf-16-le")
            return struct.pack("<H", len(data)) + data

        return (b"\xe7\x40\x1f" + COLLATION if word == "nvarchar" else b"\xa5\x40\x1f"), long_value
    description, write = _short_type(word, list(map(int, sizes)))

    def short_value(value):
        data = b"" if value is None else write(value)
        return bytes([len(data)]) + data

    return bytes(description), short_value


def _short_type(word, sizes):
    if size := INTEGER_BYTES.get(word):
        return [0x26, size], lambda value: value.to_bytes(size, "little", signed=size > 1)
    scale = sizes[-1] if sizes else 7

    def decimal(value):
        whole, _, fraction = value.lstrip("-").partition(".")
        digits = int(whole + fraction.ljust(scale, "0"))
        return bytes([value[0] != "-"]) + digits.to_bytes(16, "little")

    def clock(value, moment):
        fraction = re.search(r"\.(\d+)|$", value)[1] or ""
        seconds = moment.hour * 3600 + moment.minute * 60 + moment.second
        ticks = seconds * 10**scale + int(fraction.ljust(scale, "0") or 0)
        return ticks.to_bytes(3 + (scale > 2) + (scale > 4), "little")

    def days(day):
        return (day.toordinal() - 1).to_bytes(3, "little")

    def instant(value):
        moment = datetime.fromisoformat(value)
        if not moment.tzinfo:
            return clock(value, moment) + days(moment)
        offset = struct.pack("<h", int(moment.utcoffset().total_seconds()) // 60)
        return clock(value, moment.astimezone(UTC)) + days(moment.astimezone(UTC)) + offset

    return {
        "bit": ([0x68, 1], lambda value: bytes([value])),
        "date": ([0x28], lambda value: days(date.fromisoformat(value))),
        "datetime2": ([0x2A, scale], instant),
        "datetimeoffset": ([0x2B, scale], instant),
        "decimal": ([0x6A, 17, *sizes], decimal),
        "float": ([0x6D, 8], struct.Struct("<d").pack),
        "real": ([0x6D, 4], struct.Struct("<f").pack),
        "time": ([0x29, scale], lambda value: clock(value, time.fromisoformat(value))),
        "uniqueidentifier": ([0x24, 16], lambda value: uuid.UUID(value).bytes_le),
    }[word]


def _done(token, status=0, count=0, command=0):
    return struct.pack("<BHHQ", token, status, command, count)


def _sized(token, body):
    return struct.pack("<BH", token, len(body)) + body


def _short_text(text):
    return bytes([len(text)]) + text.encode("utf-16-le")


@pytest.fixture
def odbc():
    """The driver needs a library of the system's."""
    if not find_library("ltdl"):
        needs.missing("libltdl7 is not installed")
