rule plate_report:
    """Write a plate's HTML report, h5ad file, methods paragraph and MultiQC sections."""
    input:
        report_sources(COUNTS),
    output:
        html=report(
            here(f"{COUNTS}/report.html"),
            caption="../report/plate.rst",
            category="Quality",
            labels={"plate": "{plate}", "file": "Plate report"},
        ),
        methods=report(
            here(f"{COUNTS}/methods.txt"),
            caption="../report/methods.rst",
            category="Methods",
            labels={"plate": "{plate}", "file": "Methods paragraph"},
        ),
        h5ad=here(f"{COUNTS}/counts.h5ad"),
        multiqc=[here(f"{COUNTS}/fleetseq{part}_mqc.json") for part in ("", "_wells")],
    log:
        here("<logs>/plate_report/{plate}.log"),
    wildcard_constraints:
        plate=one_of(plates),
    localrule: True
    conda:
        BASE_ENV
    params:
        folder=output_folder,
    shell:
        "fleetseq report {params.folder:q} --name={wildcards.plate:q} 2> {log:q}"


rule join_plates:
    """Join all plates into one matrix."""
    input:
        [report_sources(COUNTS.format(plate=name)) for name in plates],
    output:
        umis=report(
            here("<results>/joined/umis.tsv.gz"),
            caption="../report/joined.rst",
            category="Counts",
            labels={"plate": "all", "file": "Joined UMI matrix"},
        ),
        reads=here("<results>/joined/reads.tsv.gz"),
        wells=here("<results>/joined/wells.tsv"),
        h5ad=here("<results>/joined/counts.h5ad"),
    log:
        here("<logs>/join_plates.log"),
    localrule: True
    conda:
        BASE_ENV
    params:
        plates=plate_folders,
        folder=output_folder,
    shell:
        "fleetseq report --join {params.plates:q} -o {params.folder:q} 2> {log:q}"


rule prep_report:
    """Write a DNA sample's HTML report, methods paragraph and MultiQC section."""
    input:
        unpack(prep_report_sources),
    output:
        html=report(
            here("<results>/prep/{sample}/report.html"),
            caption="../report/dna.rst",
            category="Quality",
            labels={"sample": "{sample}", "file": "Prep report"},
        ),
        methods=here("<results>/prep/{sample}/methods.txt"),
        multiqc=here("<results>/prep/{sample}/fleetseq_prep_mqc.json"),
    log:
        here("<logs>/prep_report/{sample}.log"),
    localrule: True
    conda:
        BASE_ENV
    params:
        sources=named_options,
        folder=output_folder,
    shell:
        "fleetseq report {params.sources:q} --name={wildcards.sample:q} "
        "-o {params.folder:q} 2> {log:q}"
