"""AWS on loopback: ministack, and the commands that talk to it."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    """Return the condition's first true value. The limit only ends a test that has hung."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def aws_environment(port, folder):
    """This process's environment, with no way to reach a real account or a Docker daemon."""
    ours = ("AWS_", "FLEETSEQ_STACK", "FLEETSEQ_GRAYLOG", "SNAKEMAKE_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(folder / "no-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "no-credentials"),
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "SLURM_CONF": os.devnull,  # or the Slurm plugin's probe looks for a controller in DNS
        "no_proxy": ",".join(filter(None, ["127.0.0.1", "localhost", kept.get("no_proxy")])),
    }


@contextmanager
def background(command, log, **options):
    """A process, whose whole group is killed at the end."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            # A test run that was itself started in the background has Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Cloud:
    def __init__(self, port, folder, server):
        self.port, self.folder, self.server = port, folder, server
        self.environment = aws_environment(port, folder)

    def run(self, *command, cwd=None, status=0, input="", **variables):
        """Return what a command printed. A variable given as None is unset."""
        environment = self.environment | variables
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.folder,
            env={name: value for name, value in environment.items() if value is not None},
            input=input,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=900,
        )
        assert done.returncode == status, done.stdout[-6000:]
        return done.stdout

    def in_this_process(self):
        return mock.patch.dict(os.environ, self.environment, clear=True)

    def start(self, *command, cwd, log, **variables):
        return background(list(map(str, command)), log, cwd=cwd, env=self.environment | variables)

    @contextmanager
    def worker(self, folder, variables=None, **config):
        folder.mkdir(exist_ok=True)
        (folder / "worker.yaml").write_text(json.dumps({"restart_delay": 0} | config))
        command = ("fleetseq", "worker", "--config", "worker.yaml")
        with self.start(*command, cwd=folder, log=folder / "console", **variables or {}) as node:
            try:
                wait_until(lambda: node.poll() is not None or worker_events(folder))
                assert node.poll() is None, (folder / "console").read_text()
                yield node
            finally:
                # A killed node's open poll could take the next test's message.
                node.terminate()
                node.wait(120)


def read_events(path, message=""):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["message"].startswith(message)]


def worker_events(folder, message=""):
    return read_events(folder / "fleetseq-worker/events.jsonl", message)


def run_events(project, message=""):
    return read_events(project / ".snakemake/fleetseq/events.jsonl", message)


@contextmanager
def ministack(folder):
    port = free_port()
    (folder / "tmp").mkdir()
    environment = aws_environment(port, folder) | {
        "BIND_HOST": "127.0.0.1",
        "MINISTACK_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "LAMBDA_EXECUTOR": "local",
        "LOG_LEVEL": "WARNING",
        "TMPDIR": str(folder / "tmp"),
    }
    command = [sys.executable, "-m", "ministack"]
    with background(command, folder / "ministack.log", env=environment, cwd=folder) as server:
        wait_until(lambda: listening(port) or server.poll() is not None)
        assert server.poll() is None, (folder / "ministack.log").read_text()
        yield Cloud(port, folder, server)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")
