rule merge_shard:
    """Reduce one shard of a plate's wells, over all of its chunks."""
    input:
        parts=shard_inputs,
    output:
        shard=f"{SCRATCH}/shard{{shard}}.fsp",
    log:
        "<logs>/merge_shard/{key}/{recipe}/shard{shard}.log",
    conda:
        BASE_ENV
    threads: 2
    resources:
        mem_mb=FLEET.memory_mb(MEMORY_MB) if FLEET else MEMORY_MB,
        runtime=30,
    params:
        hashed=hashed_only,
        reduction=reduction_options,
        memory=memory_option,
    shell:
        "fleetseq merge --partial {params.reduction:q} {params.memory} --threads {threads} "
        "-o {output.shard:q} {params.hashed:q} 2> {log:q}"


rule merge:
    """Join a plate's reduced shards, which are small, into its results."""
    input:
        shards=merged_shards,
        fsx=index_inputs()[:1],
    output:
        **count_results(),
    log:
        here("<logs>/merge/{plate}.log"),
    benchmark:
        here("<benchmarks>/merge/{plate}.tsv")
    wildcard_constraints:
        plate=plate_names(is_scattered),
    localrule: True
    conda:
        BASE_ENV
    threads: 2
    params:
        reference=index_folder,
        reduction=reduction_options,
        folder=output_folder,
    shell:
        "fleetseq merge --index={params.reference:q} {params.reduction:q} --threads {threads} "
        "-o {params.folder:q} {input.shards:q} 2> {log:q}"


rule clean:
    """Remove a merged plate's intermediates at once. temp() does not reach the chunks."""
    input:
        summary=here(f"{COUNTS}/summary.json"),
    output:
        done=here(touch("<temp>/cleaned/{plate}")),
    log:
        here("<logs>/clean/{plate}.log"),
    localrule: True
    conda:
        BASE_ENV
    params:
        folder=scratch_of,
    script:
        "../scripts/clean.py"
