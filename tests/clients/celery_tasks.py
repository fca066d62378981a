"""A Celery application whose tasks note each run in a file."""

import os
import time
from urllib.parse import quote, urlsplit

from celery import Celery

key, secret = (quote(os.environ[name], safe="") for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
app = Celery(broker=f"sqs://{key}:{secret}@{urlsplit(os.environ['AWS_ENDPOINT_URL']).netloc}")
app.conf.broker_transport_options = {"region": "us-east-1", "wait_time_seconds": 1, "polling_interval": 0.1}


@app.task(bind=True, name="note")
def note(self, name, failures=0):
    with open(os.environ["NOTES"], "a") as notes:
        notes.write(f"{name} {time.time()}\n")
    if self.request.retries < failures:
        raise self.retry(countdown=1)


if __name__ == "__main__":
    note.delay("plain")
    note.delay("retried", failures=2)
    note.apply_async(["later"], countdown=3)
    note.apply_async(["ordered"], queue="tasks.fifo", MessageGroupId="g")
