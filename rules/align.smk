rule align:
    """Map a chunk, and write its hashed records as one file for each shard of the wells."""
    input:
        chunk=f"{SCRATCH}/lane{{lane}}/chunk-{{chunk}}.fsc",
        fsx=index_inputs(),
    output:
        hashed=hashed_files("lane{lane}/chunk-{chunk}"),
    log:
        "<logs>/align/{key}/{recipe}/lane{lane}-{chunk}.log",
    wildcard_constraints:
        chunk=r"\d+",
    conda:
        ALIGNER_ENV
    threads: 2
    resources:
        mem_mb=2048,
        runtime=120 if settings["aligner"] == "bwa" else 15,
    params:
        reference=index_folder,
        mapping=arguments.mapping_options(settings),
        shards=shard_options,
    shell:
        "fleetseq align --index={params.reference:q} {params.mapping:q} --threads {threads} "
        "{params.shards:q} {input.chunk:q} 2> {log:q}"
