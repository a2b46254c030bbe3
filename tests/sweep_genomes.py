"""Small VCFs, maps and masks for the tests of the sweep tools."""


def write_vcf(path, contigs, separator="|", info="AA=A"):
    """`contigs` maps each name to its `Haplotypes`, of diploids."""
    n = next(iter(contigs.values())).n_haplotypes
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    lines += ['##INFO=<ID=AA,Number=1,Type=String,Description="">'] * (info != ".")
    lines += [f"##contig=<ID={name},length={h.sequence_length}>" for name, h in contigs.items()]
    lines.append(
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *(f"s{i}" for i in range(n // 2))])
    )
    for name, h in contigs.items():
        for position, row in zip(h.positions, h.genotypes.reshape(-1, n // 2, 2).tolist(), strict=True):
            calls = "\t".join(separator.join("01."[allele] for allele in pair) for pair in row)
            lines.append(f"{name}\t{position + 1}\t.\tA\tT\t.\tPASS\t{info}\tGT\t{calls}")
    path.write_text("\n".join(lines) + "\n")
    return path


def write_map(path, contigs, positions, cm):
    """`positions` count from 0."""
    rows = [f"{x + 1}\t{name}\t{y}" for name in contigs for x, y in zip(positions, cm, strict=True)]
    path.write_text("\n".join(["pos\tchr\tcM", *rows]) + "\n")
    return path


def write_bed(path, rows):
    path.write_text("".join(f"{name}\t{start}\t{end}\n" for name, start, end in rows))
    return path
