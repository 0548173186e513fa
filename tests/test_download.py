"""Known names, against a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from commonsense_lab import InputError, load_comve, load_norms
from data_utils.catalog import CATALOG, KnownData
from data_utils.download import RemoteFile
from data_utils.storage import atomic

FILES = {"/train.csv": b"sent0,sent1,label\nx,y,0\n", "/dev.csv": b"sent0,sent1,label\nv,w,1\n"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        fault, content = self.server.fault if self.path == "/dev.csv" else None, FILES[self.path]
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Type", "text/html" if fault == "page" else "text/plain")
        self.end_headers()
        self.wfile.write({"dropped": content[:-4], "altered": content.upper()}.get(fault, content))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """The publisher of the known name `comve`."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault = [], None
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        files = [RemoteFile(root + path, path[1:], hashlib.sha256(text).hexdigest()) for path, text in FILES.items()]
        monkeypatch.setitem(CATALOG, "comve", KnownData("comve", tuple(files)))
        monkeypatch.setenv("COMMONSENSE_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


def test_a_name_is_downloaded_once_with_a_progress_bar(server, capsys):
    assert load_comve("comve")["validation"][0]["statements"] == ["v", "w"]
    assert "dev.csv: 100%" in capsys.readouterr().err
    load_comve("comve")
    assert server.requests == ["/train.csv", "/dev.csv"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("missing", "404"), ("dropped", "closed after 20 of 24 bytes"), ("altered", "checksum"), ("page", "web page")],
)
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(fault, message, server, tmp_path):
    server.fault = fault
    with pytest.raises(InputError, match=message):
        load_comve("comve")
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []
    server.fault = None
    assert len(load_comve("comve")) == 2


def test_commonsense_data_comes_before_a_download(server, tmp_path, monkeypatch):
    (tmp_path / "comve").mkdir()
    (tmp_path / "comve/train.csv").write_text("sent0,sent1\nlocal,copy\n")
    monkeypatch.setenv("COMMONSENSE_DATA", str(tmp_path))
    assert load_comve("comve")["train"][0]["statements"] == ["local", "copy"]
    assert server.requests == []


def test_cslb_says_where_to_get_it():
    with pytest.raises(InputError, match=r"may not be redistributed.*cslb\.psychol\.cam\.ac\.uk/propnorms"):
        load_norms("cslb")


def test_an_unknown_name_offers_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'forbes'"):
        load_norms("forbs")
    with pytest.raises(InputError, match="could not be loaded from the Hub"):
        load_norms("someone/norms")


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    def save(name, fail):
        with atomic(tmp_path / "model") as staged:
            staged.mkdir()
            (staged / name).touch()
            if fail:
                raise KeyboardInterrupt

    save("first", fail=False)
    with pytest.raises(KeyboardInterrupt):
        save("second", fail=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["first", "model"]
    save("third", fail=False)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "third"]
