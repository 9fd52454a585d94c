"""Time `index` and `count` beside kallisto and bustools, and score them against the truth.

PLATE holds transcripts.fa, sym2ref.dat, barcodes.dat, lane*_R[12].fastq.gz and perhaps truth.tsv.
"""

import argparse
import tempfile
from pathlib import Path
from shlex import join, quote

import pandas as pd
from measure import Usage, measure


class Plate:
    def __init__(self, folder: Path, work: Path, threads: int, umi: int = 10) -> None:
        self.folder, self.work, self.threads = folder.resolve(), work, threads
        self.reads = sorted(self.folder.glob("lane*_R[12].fastq.gz"))
        self.library = f"--barcodes {self.file('barcodes.dat')} --read-structure 6B{umi}M"
        self.tag_length = 6 + umi

    def file(self, name: str) -> str:
        return quote(str(self.folder / name))

    def run(self, command: str, repeats: int = 1) -> Usage:
        return measure(f"cd {quote(str(self.work))}; {command}", self.work / "log", repeats)

    def index(self) -> Usage:
        reference = (
            f"--transcripts {self.file('transcripts.fa')} --genes {self.file('sym2ref.dat')}"
        )
        return self.run(f"fleetseq index {reference} --threads {self.threads} -o index")

    def count_command(
        self, options: str = "", reads: list[Path] | None = None, program: str = "fleetseq"
    ) -> str:
        return (
            f"{program} count --index index {self.library} --threads {self.threads} {options} "
            f"-o counts {join(map(str, reads or self.reads))}"
        )

    def repeated(self, times: int) -> list[Path]:
        """The lanes again and again, under other names."""
        links = []
        for turn in range(times):
            for path in self.reads:
                links.append(self.work / f"{times}-{turn}-{path.name}")
                links[-1].symlink_to(path)
        return links

    def error(self, matrix: pd.DataFrame | None = None) -> str:
        """The summed difference from the true molecules, as a share of them."""
        if not (self.folder / "truth.tsv").exists():
            return ""
        if matrix is None:
            matrix = pd.read_csv(self.work / "counts/umis.tsv.gz", sep="\t", index_col=0)
        truth = pd.read_csv(self.folder / "truth.tsv", sep="\t", index_col=0)
        return f"{truth.sub(matrix, fill_value=0).abs().sum().sum() / truth.sum().sum():.1%}"


def kallisto(plate: Plate, index: str, repeats: int) -> tuple[Usage, pd.DataFrame]:
    wells = pd.read_csv(plate.folder / "barcodes.dat", sep="\t", header=None, index_col=2)[1]
    (plate.work / "listed.txt").write_text("\n".join(wells.index) + "\n")
    lines = (line.split("\t") for line in (plate.folder / "sym2ref.dat").read_text().splitlines())
    genes = {name: gene for gene, names in lines for name in names.split(",")}
    with (plate.folder / "transcripts.fa").open() as fasta:
        names = [line[1:].split()[0] for line in fasta if line.startswith(">")]
    (plate.work / "t2g.txt").write_text("".join(f"{n}\t{genes.get(n, n)}\n" for n in names))
    usage = plate.run(
        f"kallisto bus -i {index} -o bus -t {plate.threads} -x 0,0,6:0,6,{plate.tag_length}:1,0,0 "
        f"{join(map(str, plate.reads))}; cd bus; "
        "bustools correct -w ../listed.txt -o corrected.bus output.bus; "
        f"bustools sort -t {plate.threads} -m 500M -o sorted.bus corrected.bus; "
        "bustools count --genecounts -g ../t2g.txt -e matrix.ec -t transcripts.txt -o m sorted.bus",
        repeats,
    )
    cells = pd.read_csv(plate.work / "bus/m.mtx", sep=" ", comment="%", header=None)[1:]
    barcodes, features = (
        (plate.work / f"bus/m.{name}.txt").read_text().split() for name in ("barcodes", "genes")
    )
    matrix = cells.pivot(index=1, columns=0, values=2).fillna(0)
    matrix.index = [features[row - 1] for row in matrix.index]
    matrix.columns = [wells[barcodes[column - 1]] for column in matrix.columns]
    return usage, matrix


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("plate", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3, help="the median run is reported")
    return parser


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--kallisto-index", type=Path, help="use this one rather than time a build")
    parser.add_argument("--umi", type=int, default=10, help="bases, after a barcode of 6")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        plate = Plate(args.plate, Path(work), args.threads, args.umi)
        print("| | Wall s | CPU s | Peak MB | Error | Against kallisto |\n" + "| --- " * 6 + "|")
        index, ratio = plate.index(), ""
        peer_index = quote(str(args.kallisto_index.resolve())) if args.kallisto_index else "k.idx"
        if not args.kallisto_index:
            built = plate.run(f"kallisto index -i k.idx {plate.file('transcripts.fa')}")
            print(built.row("kallisto index", "", ""))
            ratio = f"{built.wall / index.wall:.0f}x"
        size = sum(path.stat().st_size for path in (plate.work / "index").iterdir())
        print(index.row(f"fleetseq index ({size / 1e6:.0f} MB)", "", ratio))

        peer, matrix = kallisto(plate, peer_index, args.repeats)
        print(peer.row("kallisto and bustools", plate.error(matrix), "1x"))
        for options in ("", "--umi-collapse directional"):
            usage = plate.run(plate.count_command(options), args.repeats)
            label = f"fleetseq count {options}".strip()
            print(usage.row(label, plate.error(), f"{peer.wall / usage.wall:.1f}x"))
        files = join(map(str, plate.reads))
        inflate = f"printf '%s\\0' {files} | xargs -0 -n 1 -P {plate.threads} igzip -t"
        usage = plate.run(inflate, args.repeats)
        print(usage.row("inflating alone", "", f"{peer.wall / usage.wall:.1f}x"))


if __name__ == "__main__":
    main()
