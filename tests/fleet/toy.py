"""A small scatter and gather whose jobs can be held, failed and counted from outside."""

import json
import shlex
from textwrap import dedent

from fleet.emulator import ROOT, wait_until

SNAKEFILE = """
PARTS = range({parts})

rule total:
    input: expand("parts/{{n}}.txt", n=PARTS)
    output: "total.txt"
    localrule: True
    shell: "cat {{input:q}} > {{output:q}}"

rule part:
    output: "parts/{{n}}.txt"
    log: "logs/{{n}}.log"
    params: script={script}
    shell: "n={{wildcards.n}}; exec 2> {{log:q}}; {{params.script}}; seq -f $n-%g 2000 >{{output}}"
"""


class Toy:
    def __init__(self, cloud, folder):
        self.cloud, self.folder, self.outside = cloud, folder / "project", folder / "outside"
        self.folder.mkdir()
        self.outside.mkdir()
        self.log = folder / "snakemake.log"
        gate = shlex.quote(str(self.outside / "gate"))
        self.wait_at_gate = f"until [ -e {gate} ]; do sleep 0.1; done"

    def write(self, snakefile):
        (self.folder / "Snakefile").write_text(dedent(snakefile))

    def scatter(self, parts, step=":"):
        """Each job notes its start and its process, and then runs `step`, with $n set."""
        self.parts = parts
        script = f"echo $n $$ >> {shlex.quote(str(self.outside / 'starts'))}; {step}"
        self.write(SNAKEFILE.format(parts=parts, script=f"lambda _: {json.dumps(script)}"))

    def run(self, profile, *options, **more):
        return self.cloud.run(*self.command(profile, options), cwd=self.folder, **more)

    def start(self, profile, *options, **more):
        command = self.command(profile, options)
        return self.cloud.start(*command, cwd=self.folder, log=self.log, **more)

    def command(self, profile, options):
        return ["snakemake", *options, "--profile", ROOT / "profiles" / profile]

    def open_gate(self):
        (self.outside / "gate").touch()

    def starts(self):
        """The part and the process of each start so far."""
        file = self.outside / "starts"
        lines = file.read_text().splitlines() if file.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def started_parts(self):
        return sorted(part for part, _ in self.starts())

    def await_starts(self, count):
        wait_until(lambda: len(self.starts()) >= count)

    def check_total(self):
        expected = [f"{n}-{line}" for n in range(self.parts) for line in range(1, 2001)]
        assert (self.folder / "total.txt").read_text().split() == expected

    def status(self):
        return json.loads(self.cloud.run("fleetseq", "status", "--json", cwd=self.folder))
