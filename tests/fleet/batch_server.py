"""moto's AWS Batch on loopback, with each job run as a process in an empty folder, not in Docker.

Usage: batch_server.py PORT FOLDER. FOLDER gets each job's output and its requested resources.
"""

import json
import os
import subprocess
import sys
import threading
from datetime import datetime
from pathlib import Path

from moto.batch.models import Job
from moto.server import ThreadedMotoServer

SLOTS = threading.Semaphore(2)


def run_as_process(job):
    container = job.job_definition.container_properties
    folder = Path(sys.argv[2], job.job_name)
    (folder / "work").mkdir(parents=True)
    (folder / "asked.json").write_text(json.dumps(container | job.job_definition.timeout))
    variables = {entry["name"]: entry["value"] for entry in container.get("environment", [])}
    with SLOTS, (folder / "log").open("w") as log:
        job.job_started_at = datetime.now()
        job.status = "RUNNING"
        done = subprocess.run(
            container["command"],
            cwd=folder / "work",
            env=os.environ | variables,
            stdout=log,
            stderr=log,
        )
    job.exit_code = done.returncode
    job._mark_stopped(success=done.returncode == 0)


if __name__ == "__main__":
    Job.run = run_as_process
    ThreadedMotoServer("127.0.0.1", int(sys.argv[1])).start()
    threading.Event().wait()
