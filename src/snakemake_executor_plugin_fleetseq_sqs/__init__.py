"""Run shell jobs on workers fed by SQS queues: `snakemake --executor fleetseq-sqs`."""

from fleetseq.fleet.queues import SqsBackend
from fleetseq.plugin.executor import COMMON_SETTINGS, FleetExecutor

common_settings = COMMON_SETTINGS


class Executor(FleetExecutor):
    backend_type = SqsBackend
