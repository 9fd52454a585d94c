# DNA alignments made ready for variant calling, in one job for each sample.


include: "prep_common.smk"


if dna_recipe.reference:

    rule prep_bwa_index:
        input:
            reference=job_file(dna_recipe.reference),
        output:
            built_bwa_index(),
        log:
            prep_path("<logs>/prep_bwa_index.log"),
        localrule: PREP_IS_LOCAL
        conda:
            BWA_ENV
        resources:
            mem_mb=6144,
            runtime=240,
        params:
            prefix=lambda wildcards, output: bwa_prefix(output),
        shell:
            "bwa index -p {params.prefix:q} -- {input.reference:q} > {log:q} 2>&1"


if dna_recipe.groups == 1:

    rule prep:
        """Align any FASTQ files, then filter, sort, mark and recalibrate in one pass."""
        input:
            unpack(fused_inputs),
        output:
            **prep_outputs(),
        log:
            prep_path("<logs>/prep/{sample}.log"),
        wildcard_constraints:
            sample=DNA_SAMPLE,
        localrule: PREP_IS_LOCAL
        conda:
            BWA_ENV
        threads: 8
        resources:
            mem_mb=fused_memory,
            runtime=1440,
        params:
            aligner=fused_aligner,
            sources=fused_sources,
            options=option_words("fused"),
            results=result_options,
            percent=fused_memory_percent,
        shell:
            "exec 2> {log:q}; threads={threads}; {params.aligner} "
            "fleetseq prep {params.options:q} {params.results:q} --threads {threads} "
            "--memory $(({resources.mem_mb} * {params.percent} / 100))M "
            "{params.sources:q} {output.bam:q}"

else:

    include: "prep_scatter.smk"
