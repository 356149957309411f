"""A Celery application with the settings that docs/clients.md recommends. Its one task logs a number.

As a script, it enqueues each number on its standard input, and answers with `ok` or `failed`.
"""

import os
import sys
from pathlib import Path

from celery import Celery

app = Celery(broker=os.environ["REDIS_URL"])
app.conf.update(
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2, "socket_keepalive": True},
)
if "SENTINEL_URL" in os.environ:
    app.conf.broker_url = os.environ["SENTINEL_URL"]
    login = {"password": os.environ["SENTINEL_PASSWORD"]}
    app.conf.broker_transport_options |= {"master_name": "mymaster", "sentinel_kwargs": login}


@app.task(name="log")
def log(number):
    with Path(os.environ["DONE_FILE"]).open("a") as file:
        file.write(f"{number}\n")


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            log.apply_async([int(line)], task_id=line.strip())
        except Exception as error:
            print(repr(error), file=sys.stderr)
            print("failed", flush=True)
        else:
            print("ok", flush=True)
