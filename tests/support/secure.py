import contextlib

from sthog.wire.broker import Broker
from tests.support.commands import invoke
from tools.servers import Mosquitto, unused_port


class SecureSite:
    """A site made by `sthog site`, on a real Mosquitto that reads the generated configuration."""

    def __init__(self, folder):
        self.folder, self.port = folder / "site", unused_port()
        self.manage("init", "site", "--host", "127.0.0.1", "--bind", "127.0.0.1", "--port", self.port)

    def manage(self, *arguments):
        done = invoke("site", *arguments, "--folder", self.folder)
        assert done.exit_code == 0, done.output
        return done.stdout

    @contextlib.contextmanager
    def serving(self):
        with Mosquitto(
            self.folder.parent, f"include_dir {self.folder / 'broker'}", self.port, listener=False
        ) as server:
            yield server

    def bundle(self, name):
        return self.folder / "bundles" / name

    def tls(self, name):
        return self.bundle(name) / "ca.pem", self.bundle(name) / "client.pem"

    def broker(self, name):
        return Broker.parse(f"mqtts://127.0.0.1:{self.port}", None, *self.tls(name))
