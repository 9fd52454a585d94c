rule hash:
    """Turn a SAM or BAM file of the user's own into hashed records."""
    input:
        alignments=own_alignments,
        barcodes=barcode_sheet,
        fsx=index_inputs()[:1],
    output:
        hashed=hashed_files("lane{lane}/alignments"),
    log:
        here("<logs>/hash/{key}/{recipe}/lane{lane}.log"),
    benchmark:
        here("<benchmarks>/hash/{key}/{recipe}/lane{lane}.tsv")
    wildcard_constraints:
        key=plate_keys(lambda plate: plate.aligned),
    localrule: OFFSITE
    conda:
        BASE_ENV
    threads: 4
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        reference=index_folder,
        library=library_options,
        position=arguments.position_options(settings),
        shards=shard_options,
    shell:
        "fleetseq hash --index={params.reference:q} --barcodes={input.barcodes:q} "
        "{params.library:q} {params.position:q} --threads {threads} "
        "{params.shards:q} {input.alignments:q} 2> {log:q}"
