# The files of the reports.

PREP_RESULTS = {
    "alignments": "bam",
    "metrics": "duplicate_metrics.txt",
    "recal": "recal.txt",
}


def report_sources(folder):
    files = arguments.result_files(settings)
    keys = ("summary", "umis", "reads", "wells", "features", "copies")
    return [here(f"{folder}/{files[key]}") for key in keys]


def plate_folders(wildcards, input):
    return [os.path.dirname(path) for path in input if path.endswith("summary.json")]


def prep_report_sources(wildcards):
    made = dna_targets()
    paths = {
        key: f"<results>/prep/{wildcards.sample}.{end}"
        for key, end in PREP_RESULTS.items()
    }
    return {key: here(path) for key, path in paths.items() if path in made}


def named_options(wildcards, input):
    return [f"--{key}={path}" for key, path in input.items()]


def report_targets():
    if not settings["reports"]:
        return
    for name in plates:
        yield f"{COUNTS}/report.html".format(plate=name)
    if len(plates) > 1:
        yield "<results>/joined/umis.tsv.gz"
    for path in dna_targets():
        for end in (PREP_RESULTS["metrics"], PREP_RESULTS["recal"]):
            if path.endswith(f".{end}"):
                yield posixpath.join(path.removesuffix(f".{end}"), "report.html")
