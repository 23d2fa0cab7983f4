"""A real Valkey and a real nginx, on loopback."""

import socket
import subprocess
from contextlib import contextmanager

from support.gateways import eventually
from support.programs import ROOT, program


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _server(arguments, port, folder):
    process = subprocess.Popen(list(map(str, arguments)), cwd=folder, stdout=subprocess.DEVNULL)
    process.port = port
    try:
        eventually(lambda: process.poll() is not None or listening(port))
        assert process.poll() is None
        yield process
    finally:
        process.terminate()
        process.wait(15)


@contextmanager
def valkey_server(folder, *options, port=None):
    """The process has `port` and `url`."""
    port = port or free_port()
    arguments = [program("valkey-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", *options]
    with _server(arguments, port, folder) as process:
        process.url = f"valkey://127.0.0.1:{port}"
        yield process


def nginx(folder, port, first, second):
    """The configuration that ships, with nothing changed but its three addresses."""
    site = (ROOT / "examples/deploy/nginx.conf").read_text()
    for shipped, here in {
        "gateway-a:8080": first.removeprefix("http://"),
        "gateway-b:8080": second.removeprefix("http://"),
        "listen 8080": f"listen 127.0.0.1:{port}",
    }.items():
        assert shipped in site
        site = site.replace(shipped, here)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    main = "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch}\n{site} }}")
    return _server([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port, folder)
