# With storage such as S3, these bring a user's files to the jobs and prep's results home.
if IN_STORAGE:

    rule upload:
        input:
            file=file_to_upload,
        output:
            file="<temp>/inputs/{folder}/{name}",
        log:
            here("<logs>/upload/{folder}/{name}.log"),
        localrule: True
        conda:
            BASE_ENV
        shell:
            "cp -- {input.file:q} {output.file:q} 2> {log:q}"


if IN_STORAGE and not PREP_IS_LOCAL:

    rule download:
        input:
            file="<results>/prep/{name}",
        output:
            file=here("<results>/prep/{name}"),
        log:
            here("<logs>/download/{name}.log"),
        wildcard_constraints:
            name="[^/]+",
        localrule: True
        conda:
            BASE_ENV
        shell:
            "cp -- {input.file:q} {output.file:q} 2> {log:q}"
