# The files and options of a plate's jobs.

import re
import shlex

from snakemake.exceptions import IncompleteCheckpointException

from fleetseq.machine import parse_size

ALIGNER_ENV = BWA_ENV if settings["aligner"] == "bwa" else BASE_ENV
MEMORY_MB = parse_size(settings["memory"]) >> 20
SHARDS = range(settings["shards"])

# Intermediates go by a key, which unlike a plate's name is safe in any scheduler and bucket.
PLATES_BY_KEY = {safe_name(name): plate for name, plate in plates.items()}
SCRATCH = "<temp>/count/{key}/{recipe}"
SCRATCH_ROOT = location("<temp>/count")
COUNTS = "<results>/counts/{plate}"


def one_of(names):
    """A wildcard constraint that takes just these names. With none, it takes nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


def is_scattered(plate):
    return SCATTERED or plate.aligned


def plate_names(condition):
    return one_of(name for name, plate in plates.items() if condition(plate))


def plate_keys(condition):
    return one_of(key for key, plate in PLATES_BY_KEY.items() if condition(plate))


def plate_of(wildcards):
    if name := wildcards.get("plate"):
        return plates[name]
    return PLATES_BY_KEY[wildcards.key]


def files_of(wildcards):
    """The files of the job's lane, or of its whole plate."""
    plate = plate_of(wildcards)
    if lane := wildcards.get("lane"):
        return list(plate.lanes[int(lane) - 1].files)
    return plate.files


def reads_on_disk(wildcards):
    return [own_file(path) for path in files_of(wildcards) if not s3.is_url(path)]


def reads_in_order(wildcards, input):
    """Every read file for the command line. Those in S3 are streamed, so they are not inputs."""
    on_disk = iter(input.reads)
    paths = [path if s3.is_url(path) else next(on_disk) for path in files_of(wildcards)]
    return [
        os.path.join(os.curdir, path) if path.startswith("-") else path
        for path in paths
    ]


def streamed_versions(wildcards):
    """As a parameter, this reruns the job when reads in S3 have been replaced."""
    with plain_errors():
        urls = filter(s3.is_url, files_of(wildcards))
        return [(url, (s3.head(url) or {}).get("ETag")) for url in urls]


def own_alignments(wildcards):
    (path,) = files_of(wildcards)
    return storage.s3(path) if s3.is_url(path) else own_file(path)


def barcode_sheet(wildcards):
    return own_file(plate_of(wildcards).library["barcodes"])


def library_options(wildcards):
    return arguments.library_options(plate_of(wildcards), settings)


def reduction_options(wildcards):
    return arguments.reduction_options(plate_of(wildcards), settings)


def memory_option(wildcards, resources):
    """Leave part of the job's memory to the interpreter and the index."""
    return f"--memory={resources.mem_mb * 3 // 4}M"


def reference_files():
    reference = settings["reference"]
    return {
        key: [
            own_file(path) for path in (value if isinstance(value, list) else [value])
        ]
        for key, value in reference.items()
    }


def reference_options(wildcards, input):
    return [f"--{key}={path}" for key, paths in input.items() for path in paths]


def index_files():
    return [f"<resources>/index/{name}" for name in arguments.index_files(settings)]


def index_inputs():
    """The index for a job: ours, or the one that the config names."""
    if (ready := settings["reference"].get("index")) is None:
        return index_files()
    paths = [os.path.join(ready, name) for name in arguments.index_files(settings)]
    return [uploaded(path) for path in paths]


def index_folder(wildcards, input):
    return os.path.dirname(input.fsx[0])


def output_folder(wildcards, output):
    return os.path.dirname(output[0])


def shard_options(wildcards, output):
    return [word for path in output.hashed for word in ("-o", path)]


def hashed_files(stem):
    return [f"{SCRATCH}/{stem}.{shard}.fsh" for shard in SHARDS]


def count_results():
    files = arguments.result_files(settings)
    results = {key: here(f"{COUNTS}/{name}") for key, name in files.items()}
    for key, label in (("umis", "UMI matrix"), ("wells", "Well table")):
        results[key] = report(
            results[key],
            caption=f"../report/{key}.rst",
            category="Counts",
            labels={"plate": "{plate}", "file": label},
        )
    return results


def chunk_reads():
    if not FLEET:
        return settings["chunk_reads"]
    largest = FLEET.largest_task(
        per_core_second=arguments.SLOWEST_MAPPING[settings["aligner"]],
        bytes_each=arguments.SCRATCH_BYTES_PER_READ[settings["aligner"]],
    )
    return min(settings["chunk_reads"], largest)


def upload_option(wildcards, output):
    if FLEET:
        return [f"--upload={FLEET.upload_url(Path(output.manifest).parent)}"]
    if IN_STORAGE:
        return [
            f"--upload={SCRATCH_ROOT}/{wildcards.key}/{wildcards.recipe}/lane{wildcards.lane}"
        ]
    return []


def forget_stand_ins(wildcards, output):
    """Snakemake would take the stand-ins of uploaded chunks for its local copies of them."""
    folder = shlex.quote(output_folder(wildcards, output))
    return f" && rm -f -- {folder}/chunk-*.fsc" if IN_STORAGE else ""


def check_chunks():
    if not (SCATTERED and plates and workflow.is_main_process):
        return
    with plain_errors():
        if IN_STORAGE and not s3.is_url(SCRATCH_ROOT):
            raise FleetseqError(
                "the scattered form needs a shared disk or S3 as its storage"
            )
        scratch.drop_orphaned_manifests(SCRATCH_ROOT)


def shard_inputs(wildcards):
    """One shard of every chunk. A lane that is not split yet is represented by its checkpoint.

    Letting that lane's exception through would hold back the lanes that are ready.
    """
    plate = plate_of(wildcards)
    folder = SCRATCH.format(key=wildcards.key, recipe=wildcards.recipe)
    for lane in range(1, len(plate.lanes) + 1):
        if plate.aligned:
            yield f"{folder}/lane{lane}/alignments.{wildcards.shard}.fsh"
            continue
        try:
            split = checkpoints.split.get(
                key=wildcards.key, recipe=wildcards.recipe, lane=str(lane)
            )
        except IncompleteCheckpointException as pending:
            yield pending.targetfile
            continue
        with plain_errors(), split.output.manifest.open() as manifest:
            chunks = scratch.chunk_names(manifest.read(), manifest.name)
        yield split.output.manifest
        for chunk in chunks:
            yield f"{folder}/lane{lane}/{Path(chunk).stem}.{wildcards.shard}.fsh"


def hashed_only(wildcards, input):
    return [path for path in input.parts if path.endswith(".fsh")]


def merged_shards(wildcards):
    plate = plate_of(wildcards)
    folder = SCRATCH.format(
        key=safe_name(plate.name), recipe=arguments.recipe(plate, settings)
    )
    return [f"{folder}/shard{shard}.fsp" for shard in SHARDS]


def scratch_of(wildcards):
    return posixpath.join(SCRATCH_ROOT, safe_name(wildcards.plate))


def plate_targets():
    for name, plate in plates.items():
        for file in arguments.result_files(settings).values():
            yield f"{COUNTS}/{file}".format(plate=name)
        if is_scattered(plate) and not workflow.storage_settings.notemp:
            yield f"<temp>/cleaned/{name}"
        if settings["demultiplex"] and not plate.aligned:
            yield f"<results>/fastq/{name}"
