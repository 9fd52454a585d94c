"""Run shell jobs on AWS Lambda: `snakemake --executor fleetseq-lambda`."""

from fleetseq.fleet.functions import LambdaBackend
from fleetseq.plugin.executor import COMMON_SETTINGS, FleetExecutor

common_settings = COMMON_SETTINGS


class Executor(FleetExecutor):
    backend_type = LambdaBackend
