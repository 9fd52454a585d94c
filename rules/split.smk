check_chunks()


checkpoint split:
    """Demultiplex a lane into chunks, which the manifest lists."""
    input:
        reads=reads_on_disk,
        barcodes=barcode_sheet,
    output:
        manifest=f"{SCRATCH}/lane{{lane}}/manifest.json",
    log:
        here("<logs>/split/{key}/{recipe}/lane{lane}.log"),
    benchmark:
        here("<benchmarks>/split/{key}/{recipe}/lane{lane}.tsv")
    wildcard_constraints:
        key=plate_keys(lambda plate: not plate.aligned),
    localrule: OFFSITE
    conda:
        BASE_ENV
    threads: 4
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        reads=reads_in_order,
        versions=streamed_versions,
        library=library_options,
        chunk_reads=chunk_reads(),
        upload=upload_option,
        folder=output_folder,
        tidy=forget_stand_ins,
    shell:
        "fleetseq split --barcodes={input.barcodes:q} {params.library:q} "
        "--chunk-reads {params.chunk_reads} {params.upload:q} --threads {threads} "
        "-o {params.folder:q} {params.reads:q} 2> {log:q}{params.tidy}"
