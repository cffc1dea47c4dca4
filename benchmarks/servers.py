"""Real processes on loopback, for tests and benchmarks: the service, PostgreSQL and Dask."""

import http.client
import json
import os
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIGNOFF = [sys.executable, "-m", "signoff"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=30):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "timed out"
        time.sleep(0.05)
    return found


class Service:
    def __init__(self, gate, db, *words, key=None):
        self.words = [*SIGNOFF, "serve", *map(str, (gate, "--db", db, *words))]
        self.port, self.key, self.errors = free_port(), key, tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        words = [*self.words, "--port", str(self.port)]
        self.process = subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=self.errors, text=True
        )
        for line in self.process.stdout:
            if line.startswith("Serving"):
                return
        raise AssertionError(self.logged())

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def logged(self):
        self.errors.seek(0)
        return self.errors.read()

    def limit_files(self, size):
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def call(self, path, body=None, key=None, method=None, **headers):
        """The status, and the answer as JSON or text."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers.setdefault("Authorization", f"Bearer {key or self.key}")
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method or ("GET" if body is None else "POST"), path, sent, headers)
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = response.headers["content-type"] == "application/json"
        return response.status, json.loads(text) if is_json else text

    def decide(self, rows, **more):
        status, answer = self.call("/v1/decisions", {"rows": rows}, **more)
        assert status == 200, answer
        return answer["decisions"]


class Postgres:
    """A server of its own, in a temporary folder. It will not run as root."""

    programs = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None)
    programs = programs or shutil.which("initdb")

    def __init__(self):
        self.folder, self.port, self.made = Path(tempfile.mkdtemp()), free_port(), 0
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-D", "data", "-U", "signoff", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()

    def run(self, program, *words):
        words = [Path(self.programs).with_name(program), *words]
        subprocess.run(words, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self.run("pg_ctl", "-D", "data", "-l", "server.log", "-o", options, "start")

    def crash(self):
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def database(self):
        self.made += 1
        self.run(
            "createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "signoff", f"log{self.made}"
        )
        return f"postgresql://signoff:secret@127.0.0.1:{self.port}/log{self.made}"

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)


class Dask:
    """A scheduler, and workers of one thread that nothing restarts."""

    def __init__(self, workers, pinned=False):
        from distributed import Client

        self.address = f"tcp://127.0.0.1:{free_port()}"
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        self.scheduler = self._run("scheduler", *local, "--port", self.address.rpartition(":")[2])
        own = (self.address, *local, "--nthreads", "1", "--no-nanny")
        self.workers = [
            self._run("worker", *own, core=at if pinned else None) for at in range(workers)
        ]
        with Client(self.address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)

    def _run(self, *words, core=None):
        pin = [] if core is None else ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[core])]
        return subprocess.Popen(
            [*pin, sys.executable, "-m", "dask", *words], stderr=subprocess.DEVNULL
        )

    def close(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
