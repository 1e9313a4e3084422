"""A folder behind the part of Azure Files' REST API that Headrace uses. Azurite has none."""

import threading
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.sax.saxutils import escape

import pytest
from werkzeug.http import http_date
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

START = "/acme/share"


@dataclass(frozen=True)
class Share:
    port: int
    root: Path

    @property
    def linked_service(self):
        written = f"AccountName=acme;AccountKey=a2V5;FileEndpoint=http://127.0.0.1:{self.port}/acme"
        return {"type": "AzureFileStorage", "connectionString": written, "fileShare": "share"}

    def create(self, container):
        (self.root / container).mkdir()

    def answer(self, request):
        if not request.headers.get("Authorization", "").startswith("SharedKey acme:"):
            return _error(403, "AuthenticationFailed")
        path = self._path(request.path)
        handle = self._folder if request.args.get("restype") == "directory" else self._file
        try:
            return handle(request, path)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return _error(404, "ResourceNotFound")
        except FileExistsError:
            return _error(409, "ResourceAlreadyExists")
        except OSError:
            return _error(409, "DirectoryNotEmpty")

    def _path(self, written):
        return self.root / written.removeprefix(START).lstrip("/")

    def _folder(self, request, path):
        if request.method == "PUT":
            path.mkdir()
            return Response(status=201)
        if request.method == "DELETE":
            path.rmdir()
            return Response(status=202)
        entries = "".join(map(_listed, path.iterdir()))
        if request.args.get("comp") != "list":
            return Response(headers=_facts(path))
        head = '<EnumerationResults ServiceEndpoint="x" ShareName="share" DirectoryPath="">'
        body = f"{head}<Entries>{entries}</Entries><NextMarker/></EnumerationResults>"
        return Response(body, content_type="application/xml")

    def _file(self, request, path):
        start, _, end = request.headers.get("x-ms-range", "=0-").partition("=")[2].partition("-")
        match request.method, request.args.get("comp"):
            case "PUT", "rename":
                self._path(
                    unquote(urlsplit(request.headers["x-ms-file-rename-source"]).path)
                ).replace(path)
                return Response(headers=_facts(path))
            case "PUT", "range":
                with path.open("r+b") as file:
                    file.seek(int(start))
                    file.write(request.get_data())
            case "PUT", _:
                path.write_bytes(bytes(int(request.headers["x-ms-content-length"])))
            case "DELETE", _:
                path.unlink()
                return Response(status=202)
            case "HEAD", _:
                return Response(path.read_bytes(), headers=_facts(path))
            case _:
                whole = path.read_bytes()
                part = whole[int(start) : int(end) + 1]
                extent = f"bytes {start}-{int(start) + len(part) - 1}/{len(whole)}"
                return Response(part, 206, _facts(path) | {"Content-Range": extent})
        return Response(status=201, headers=_facts(path))


def _facts(path):
    status = path.stat()
    etag = f'"{status.st_mtime_ns:x}{status.st_size:x}"'
    return {"ETag": etag, "Last-Modified": http_date(status.st_mtime)}


def _listed(path):
    kind, facts = "Directory" if path.is_dir() else "File", _facts(path)
    return (
        f"<{kind}><Name>{escape(path.name)}</Name><Properties>"
        f"<Content-Length>{path.stat().st_size}</Content-Length><Etag>{facts['ETag']}</Etag>"
        f"<Last-Modified>{facts['Last-Modified']}</Last-Modified></Properties></{kind}>"
    )


def _error(status, code):
    return Response(status=status, headers={"x-ms-error-code": code})


class _Quiet(WSGIRequestHandler):
    def log(self, *arguments):
        pass


@pytest.fixture(scope="session")
def azure_files(tmp_path_factory):
    application = Request.application(lambda request: share.answer(request))
    server = make_server("127.0.0.1", 0, application, threaded=True, request_handler=_Quiet)
    share = Share(server.port, tmp_path_factory.mktemp("azure_files"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield share
    server.shutdown()
