"""Runs a producer and a worker of a real job queue, and accounts for every job that the producer enqueued."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import redis

from hack.testkit.handle import eventually
from hack.toolchain.job_queues import bullmq_environment, celery_environment

HERE = Path(__file__).parent
PAUSE_SECONDS = 0.01
SETTLE_SECONDS = 180  # BullMQ needs up to a minute to notice a stalled job.


class Celery:
    may_exit = True
    environment = staticmethod(celery_environment)
    producer = (sys.executable, "celery_app.py")
    worker = (sys.executable, "-m", "celery", "--app=celery_app", "worker", "--concurrency=1")

    @staticmethod
    def held(client):
        """Returns the tasks that are recorded and not finished. Celery runs them after `visibility_timeout`."""
        return {int(json.loads(entry)[0]["headers"]["id"]) for entry in client.hvals("unacked")}


class BullMQ:
    may_exit = False
    environment = staticmethod(bullmq_environment)
    producer = ("node", "bullmq_app.js")
    worker = ("node", "bullmq_app.js", "worker")

    @staticmethod
    def held(_client):
        """Returns no jobs, because BullMQ runs a stalled job again soon enough for a test to wait for it."""
        return set()


class Workload:
    """Enqueues numbered jobs in the background. Leaving the `with` block ends its processes."""

    def __init__(self, library, url, folder, **variables):
        self.library, self._url, self._variables = library, url, variables
        self.acknowledged, self.confirmed = set(), set()
        """The jobs that the library reported as enqueued, and those of them that `WAIT 1` then confirmed."""
        self._done_file, self._log_file = (folder / f"{library.__name__}.{suffix}" for suffix in ("done", "log"))
        self._numbers, self._stack = itertools.count(), ExitStack()

    def __enter__(self):
        self._done_file.touch()
        self._producer = self._start(self.library.producer, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._worker = self._start(self.library.worker)
        return self

    def __exit__(self, *_):
        self._stack.close()
        print(self._log_file.read_text()[-3000:])

    def done(self):
        return {int(line) for line in self._done_file.read_text().split("\n")[:-1]}

    @contextmanager
    def producing(self):
        """Enqueues jobs during the block. The worker must run new jobs both before and after it."""
        self.acknowledged, self.confirmed = set(), set()
        stopping = threading.Event()
        thread = threading.Thread(target=self._produce, args=[stopping], daemon=True)
        thread.start()
        try:
            self._wait_for_new_jobs()
            yield
            self._wait_for_new_jobs()
        finally:
            stopping.set()
            thread.join(SETTLE_SECONDS)
        assert not thread.is_alive(), "the producer is stuck"

    def wait_until_lost_at_most(self, allowed, jobs):
        """Waits until no more than `allowed` of these jobs are neither done nor held by the library."""

        def missing():
            with redis.Redis.from_url(self._url, socket_timeout=5) as client:
                return jobs - self.library.held(client) - self.done()

        eventually(
            lambda: len(missing()) <= allowed,
            lambda: f"{self.library.__name__} to run the jobs {sorted(missing())}",
            SETTLE_SECONDS,
        )

    def _wait_for_new_jobs(self):
        first = max(self.acknowledged.copy(), default=-1)

        def has_run_some():
            if self._worker.poll() is not None:
                assert self.library.may_exit, f"the worker of {self.library.__name__} has exited"
                self._worker = self._start(self.library.worker)  # A Deployment would do this.
            return sum(number > first for number in self.confirmed & self.done()) >= 20

        eventually(has_run_some, f"{self.library.__name__} to run new jobs", SETTLE_SECONDS)

    def _produce(self, stopping):
        # This connection never reconnects within one round. If it works both before and after the job is enqueued, the
        # primary has not changed, so a later write that a replica has confirmed proves that the replica has the job.
        witness = redis.Connection(**redis.connection.parse_url(self._url), socket_timeout=5, socket_connect_timeout=1)
        while not stopping.wait(PAUSE_SECONDS):
            number, was_primary = next(self._numbers), _reply(witness, "SET", "witness", "before")
            self._producer.stdin.write(f"{number}\n")
            self._producer.stdin.flush()
            if self._producer.stdout.readline() == "ok\n":
                self.acknowledged.add(number)
                if was_primary and _reply(witness, "SET", "witness", "after") and _reply(witness, "WAIT", 1, 1000):
                    self.confirmed.add(number)
        witness.disconnect()

    def _start(self, command, **pipes):
        variables = self.library.environment() | {"REDIS_URL": self._url, "DONE_FILE": str(self._done_file)}
        variables |= self._variables
        with self._log_file.open("a") as log:
            streams = {"stdout": log, "stderr": log} | pipes
            process = subprocess.Popen(command, cwd=HERE, env=variables, text=True, process_group=0, **streams)
        self._stack.enter_context(process)
        self._stack.callback(_kill_group, process)
        return process


def _kill_group(process):
    """Kills the process together with its children, such as Celery's pool."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _reply(connection, *command):
    """Returns the reply to a command. After any error it returns None, and the next command uses a new connection."""
    try:
        connection.send_command(*command)
        return connection.read_response()
    except redis.RedisError:
        connection.disconnect()
        return None
