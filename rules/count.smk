rule count:
    """Count a plate in one process."""
    input:
        reads=reads_on_disk,
        barcodes=barcode_sheet,
        fsx=index_inputs(),
    output:
        **count_results(),
    log:
        here("<logs>/count/{plate}.log"),
    benchmark:
        here("<benchmarks>/count/{plate}.tsv")
    wildcard_constraints:
        plate=plate_names(lambda plate: not is_scattered(plate)),
    localrule: OFFSITE
    conda:
        ALIGNER_ENV
    threads: 32
    resources:
        mem_mb=MEMORY_MB,
        runtime=240,
    params:
        reads=reads_in_order,
        versions=streamed_versions,
        reference=index_folder,
        library=library_options,
        mapping=arguments.mapping_options(settings),
        reduction=reduction_options,
        memory=memory_option,
        folder=output_folder,
    shell:
        "fleetseq count --index={params.reference:q} --barcodes={input.barcodes:q} "
        "{params.library:q} {params.mapping:q} {params.reduction:q} {params.memory} "
        "--threads {threads} -o {params.folder:q} {params.reads:q} 2> {log:q}"
