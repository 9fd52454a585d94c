# The same preparation as separate jobs for groups of contigs, with the same results.


rule prep_align:
    input:
        reads=lane_reads,
        bwa_index=bwa_index(),
    output:
        bam=temp("<temp>/prep/{sample}/lane-{lane}.bam"),
    log:
        "<logs>/prep_align/{sample}/{lane}.log",
    wildcard_constraints:
        sample=DNA_SAMPLE,
        lane=r"\d+",
    conda:
        BWA_ENV
    threads: 8
    resources:
        mem_mb=8192,
        runtime=1440,
    params:
        aligner=lane_aligner,
    shell:
        "exec 2> {log:q}; threads={threads}; {params.aligner} | "
        "fleetseq prep - {output.bam:q} --threads 1"


rule prep_split:
    """Filter, and give each group its reads and those of their mates that lie elsewhere."""
    input:
        unpack(split_inputs_of_dna),
    output:
        temp(group_files("split")),
    log:
        "<logs>/prep_split/{sample}.log",
    wildcard_constraints:
        sample=DNA_SAMPLE,
    conda:
        BASE_ENV
    threads: 4
    resources:
        mem_mb=2048,
        runtime=240,
    params:
        folder=lambda wildcards, output: os.path.dirname(output[0]),
        groups=dna_recipe.groups,
        options=option_words("split"),
    shell:
        "fleetseq prep {input.alignments:q} {params.folder:q} {params.options:q} "
        "--split-groups {params.groups} --sorting-order unsorted "
        "--threads {threads} --memory $(({resources.mem_mb} * 4 / 5))M 2> {log:q}"


rule prep_sort:
    input:
        bam=group_file("split"),
    output:
        bam=temp(group_file("sorted")),
    log:
        "<logs>/prep_sort/{sample}/{group}.log",
    wildcard_constraints:
        sample=DNA_SAMPLE,
        group=r"\d+",
    conda:
        BASE_ENV
    threads: 4
    resources:
        mem_mb=4096,
        runtime=240,
    shell:
        "fleetseq prep {input.bam:q} {output.bam:q} --sorting-order coordinate "
        "--threads {threads} --memory $(({resources.mem_mb} * 4 / 5))M 2> {log:q}"


if dna_recipe.marks:

    rule prep_markdup:
        input:
            bam=group_file("sorted"),
        output:
            bam=temp(group_file("marked")),
            counts=temp(group_file("marked", "json")),
        log:
            "<logs>/prep_markdup/{sample}/{group}.log",
        wildcard_constraints:
            sample=DNA_SAMPLE,
            group=r"\d+",
        conda:
            BASE_ENV
        threads: 4
        resources:
            mem_mb=4096,
            runtime=240,
        params:
            options=option_words("markdup"),
        shell:
            "fleetseq prep {input.bam:q} {output.bam:q} {params.options:q} "
            "--mark-optical-duplicates {output.counts:q} "
            "--threads {threads} --memory $(({resources.mem_mb} * 4 / 5))M 2> {log:q}"

    rule prep_gather_metrics:
        input:
            group_files("marked", "json"),
        output:
            **prep_outputs("metrics"),
        log:
            "<logs>/prep_gather_metrics/{sample}.log",
        wildcard_constraints:
            sample=DNA_SAMPLE,
        conda:
            BASE_ENV
        resources:
            mem_mb=512,
            runtime=10,
        shell:
            "fleetseq gather-metrics {input:q} -o {output:q} 2> {log:q}"


if dna_recipe.counts:

    rule prep_pack_reference:
        input:
            job_file(dna_recipe.reference),
        output:
            PACKED_GENOME,
        log:
            "<logs>/prep_pack_reference.log",
        conda:
            BASE_ENV
        resources:
            mem_mb=1024,
            runtime=60,
        shell:
            "fleetseq pack --reference={input:q} -o {output:q} 2> {log:q}"

    rule prep_pack_sites:
        input:
            sites_to_pack,
        output:
            "<resources>/prep/{name}.sites",
        log:
            "<logs>/prep_pack_sites/{name}.log",
        wildcard_constraints:
            name=one_of(packed_sites()),
        conda:
            BASE_ENV
        resources:
            mem_mb=1024,
            runtime=120,
        shell:
            "fleetseq pack --known-sites={input:q} -o {output:q} 2> {log:q}"

    rule prep_bqsr:
        input:
            **counting_inputs(),
            bam=group_file(MARKED_STEP),
        output:
            table=temp(group_file("counted", "txt")),
        log:
            "<logs>/prep_bqsr/{sample}/{group}.log",
        wildcard_constraints:
            sample=DNA_SAMPLE,
            group=r"\d+",
        conda:
            BASE_ENV
        threads: 4
        resources:
            mem_mb=2048,
            runtime=240,
        params:
            options=option_words("bqsr"),
        shell:
            "fleetseq prep {input.bam:q} /dev/null {params.options:q} "
            "--bqsr-tables-only {output.table:q} "
            "--threads {threads} --memory $(({resources.mem_mb} * 4 / 5))M 2> {log:q}"

    rule prep_gather_recal:
        input:
            group_files("counted", "txt"),
        output:
            **prep_outputs("table"),
        log:
            "<logs>/prep_gather_recal/{sample}.log",
        wildcard_constraints:
            sample=DNA_SAMPLE,
        conda:
            BASE_ENV
        resources:
            mem_mb=1024,
            runtime=30,
        shell:
            "fleetseq gather-recal --exact {input:q} -o {output:q} 2> {log:q}"


if dna_recipe.applies:

    rule prep_apply:
        input:
            **table_to_apply(),
            bam=group_file(MARKED_STEP),
        output:
            bam=temp(group_file("applied")),
        log:
            "<logs>/prep_apply/{sample}/{group}.log",
        wildcard_constraints:
            sample=DNA_SAMPLE,
            group=r"\d+",
        conda:
            BASE_ENV
        threads: 4
        resources:
            mem_mb=2048,
            runtime=240,
        params:
            table=own_table_options,
            options=option_words("apply"),
        shell:
            "fleetseq prep {input.bam:q} {output.bam:q} {params.table:q} {params.options:q} "
            "--threads {threads} --memory $(({resources.mem_mb} * 4 / 5))M 2> {log:q}"


rule prep_merge:
    input:
        **option_files("merge"),
        groups=group_files(FINISHED_STEP),
    output:
        **prep_outputs("bam", "index"),
    log:
        "<logs>/prep_merge/{sample}.log",
    wildcard_constraints:
        sample=DNA_SAMPLE,
    conda:
        BASE_ENV
    threads: 4
    resources:
        mem_mb=2048,
        runtime=240,
    params:
        options=option_words("merge"),
    shell:
        "fleetseq prep {input.groups:q} {output.bam:q} {params.options:q} --write-index "
        "--threads {threads} --memory $(({resources.mem_mb} * 4 / 5))M 2> {log:q}"
