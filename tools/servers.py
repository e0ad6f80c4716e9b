"""Real servers and the product's own daemons as child processes, on the loopback, for tests and benchmarks."""

import contextlib
import glob
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sthog.wire.broker import Broker

AS_ROOT = os.geteuid() == 0


class MissingProgramError(Exception):
    pass


def program(name: str) -> str:
    folders = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")])
    if path := shutil.which(name, path=folders):
        return path
    raise MissingProgramError(f"{name} is not installed")


def unused_port() -> int:
    """From below the kernel's own range, so that no connection takes it while a server is being restarted."""
    while True:
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", 12000 + int.from_bytes(os.urandom(2)) % 20000)) as probe,
        ):
            return probe.getsockname()[1]


def until(condition, seconds: float = 20):
    """Wait for `condition()` to be true, and return what it gave."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.03)
    return result


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    def __init__(self, *command, port: int | None = None, stop_signal=signal.SIGKILL, env=None, **options) -> None:
        self.command, self.port, self._stop_signal = list(map(str, command)), port, stop_signal
        self._options = {"env": os.environ | (env or {}), "stdin": subprocess.DEVNULL, **options}
        self._log = tempfile.TemporaryFile("ab+")  # noqa: SIM115 (it lives as long as this object)
        self.child: subprocess.Popen | None = None

    def start(self):
        self.child = subprocess.Popen(self.command, stdout=self._log, stderr=self._log, **self._options)
        if self.port:
            until(lambda: listening(self.port) or self.child.poll() is not None, 40)
            if self.child.poll() is not None:
                raise RuntimeError(f"{self.command[0]} did not start: {self.output}")
        return self

    def send(self, number: int) -> None:
        self.child.send_signal(number)

    def stop(self, number: int | None = None) -> int | None:
        if self.child:
            self.send(number or self._stop_signal)
            return self.child.wait(30)
        return None

    @property
    def output(self) -> str:
        return os.pread(self._log.fileno(), 1 << 26, 0).decode(errors="replace")

    @property
    def processor_s(self) -> float:
        return processor_s(self.child.pid)

    @property
    def peak_mb(self) -> float:
        return int(Path(f"/proc/{self.child.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    def __enter__(self):
        return self.start()

    def __exit__(self, failure, *_) -> None:
        self.stop()
        if failure:
            print(f"--- {self.command}\n{self.output[-3000:]}")


def processor_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def sthog(*arguments, **options) -> Process:
    return Process(sys.executable, "-m", "sthog", *arguments, **options)


class Mosquitto(Process):
    def __init__(
        self, folder: Path, settings: str = "allow_anonymous true", port: int | None = None, *, listener=True
    ) -> None:
        port = port or unused_port()
        lines = [
            "user root" * AS_ROOT,
            f"listener {port} 127.0.0.1" * listener,
            "set_tcp_nodelay true\nmax_queued_messages 20000" * listener,
            settings,
        ]
        (config := folder / f"mosquitto-{port}.conf").write_text("\n".join(lines) + "\n")
        super().__init__(program("mosquitto"), "-c", config, port=port)
        self.url, self.broker = f"mqtt://127.0.0.1:{port}", Broker("127.0.0.1", port)


class Mediamtx(Process):
    """An RTSP server on which anyone may publish, and only `viewer` may read."""

    def __init__(self, folder: Path, password: str = "plain", certificate: Path | None = None) -> None:
        """With a certificate and its key, it serves `secure_url` too."""
        port, secure_port = unused_port(), unused_port()
        secure = (
            f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{secure_port}\n"
            f"rtspServerKey: {certificate}\nrtspServerCert: {certificate}\n"
        )
        (config := folder / "mediamtx.yml").write_text(
            f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{secure if certificate else ''}"
            "rtmp: false\nhls: false\nwebrtc: false\nsrt: false\n"
            "authInternalUsers:\n- user: any\n  permissions: [{action: publish}]\n"
            f"- user: viewer\n  pass: '{password}'\n  permissions: [{{action: read}}]\npaths:\n  all_others:\n"
        )
        super().__init__(program("mediamtx"), config, port=port, cwd=folder)
        self.url, self.secure_url = f"rtsp://127.0.0.1:{port}/camera", f"rtsps://127.0.0.1:{secure_port}/camera"

    def publisher(self, video: Path) -> Process:
        """Plays the video to the server again and again, in real time."""
        flags = ["-v", "error", "-re", "-stream_loop", "-1", "-i"]
        return Process(
            program("ffmpeg"), *flags, video, *["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp"], self.url
        )


class Postgres(Process):
    def __init__(self) -> None:
        port, self._folder, self._count = unused_port(), Path(tempfile.mkdtemp()), 0
        user = {"user": "nobody", "cwd": "/"} if AS_ROOT else {}  # it refuses to run as root
        if AS_ROOT:
            shutil.chown(self._folder, "nobody")
        initdb = [
            program("initdb"),
            "-D",
            self._folder,
            "-U",
            "sthog",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(initdb, check=True, capture_output=True, **user)
        flags = ["-D", self._folder, "-p", port, "-h", "127.0.0.1", "-k", ""]
        super().__init__(program("postgres"), *flags, port=port, stop_signal=signal.SIGQUIT, **user)

    def start(self):
        super().start()
        ready = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "sthog"]
        until(lambda: subprocess.run(ready, check=False).returncode == 0, 60)
        return self

    def new_database(self) -> str:
        """The URL of an empty store. It is a schema, since dozens of databases take a minute to delete."""
        self._count += 1
        url = f"postgresql://sthog@127.0.0.1:{self.port}/postgres"
        subprocess.run([program("psql"), "-Xq", url, "-c", f"CREATE SCHEMA site{self._count}"], check=True)
        return f"{url}?options=-csearch_path%3Dsite{self._count}"

    def __exit__(self, *failure) -> None:
        super().__exit__(*failure)
        shutil.rmtree(self._folder)


class Nats(Process):
    """One node of a cluster that speaks MQTT."""

    def __init__(self, folder: Path, cluster_port: int, cluster_ports: list[int]) -> None:
        port, name = unused_port(), f"node{cluster_port}"
        routes = ", ".join(f"nats://127.0.0.1:{other}" for other in cluster_ports)
        (config := folder / f"{name}.conf").write_text(
            f'server_name: {name}\nlisten: 127.0.0.1:{unused_port()}\njetstream {{ store_dir: "{folder / name}" }}\n'
            f"cluster {{ name: site, listen: 127.0.0.1:{cluster_port}, routes: [{routes}] }}\n"
            f"mqtt {{ listen: 127.0.0.1:{port} }}\n"
        )
        super().__init__(program("nats-server"), "-c", config, port=port)
        self.url, self.broker = f"mqtt://127.0.0.1:{port}", Broker("127.0.0.1", port)
