rule demultiplex:
    """Write a FASTQ file for each well of a plate."""
    input:
        reads=reads_on_disk,
        barcodes=barcode_sheet,
    output:
        wells=here(directory("<results>/fastq/{plate}")),
    log:
        here("<logs>/demultiplex/{plate}.log"),
    benchmark:
        here("<benchmarks>/demultiplex/{plate}.tsv")
    wildcard_constraints:
        plate=plate_names(lambda plate: not plate.aligned),
    localrule: OFFSITE
    conda:
        BASE_ENV
    threads: 8
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        reads=reads_in_order,
        versions=streamed_versions,
        library=library_options,
    shell:
        "fleetseq demultiplex --barcodes={input.barcodes:q} {params.library:q} "
        "--threads {threads} -o {output.wells:q} {params.reads:q} 2> {log:q}"
