"""What is a gene, what a sample, and what neither."""

import anndata
import numpy as np
import pandas as pd
import pytest

from oncodrift.errors import InputError
from oncodrift.profiles.genes import Kind, known
from oncodrift.profiles.reading import ReadOptions, from_anndata, from_frame, read_cohort

TWO = {"A": {"ESR1": 100, "PGR": 300}, "B": {"ESR1": 200, "PGR": 400}}


@pytest.fixture(params=["csv", "tsv", "parquet", "xlsx", "frame"])
def saved(request, tmp_path):
    """The cohort in a DataFrame, by way of each container."""

    def saved(frame, **options):
        path, options = tmp_path / f"lab.{request.param}", ReadOptions(**options)
        if request.param == "frame":
            return from_frame(frame, options=options)
        if request.param in ("csv", "tsv"):
            frame.to_csv(path, index=False, sep="," if request.param == "csv" else "\t")
        else:
            (frame.to_excel if request.param == "xlsx" else frame.to_parquet)(path, index=False)
        return read_cohort(path, options)

    return saved


CLINICAL = [
    *("PFI", "PFI.time", "DSS", "RFS_MONTHS", "Age at Diagnosis", "tumor_size", "NPI", "her2"),
    *("nottingham_prognostic_index", "TP53_mut", "Tumour budding", "albumin", "days_to_birth"),
]


@pytest.mark.parametrize("place", [0, 5, 13])
def test_clinical_numbers_beside_the_genes_are_covariates(saved, genes, place):
    names = ["sample", *genes, "MUT", "RP11-34P13.7", "Metazoa_SRP"]
    frame = pd.DataFrame([["A", *range(15)], ["B", *range(15)]], columns=names)
    for name in CLINICAL:
        frame.insert(place, name, [2963, 0.1])
    cohort = saved(frame)
    assert cohort.genes == (*genes, "MMUT", "RP11-34P13.7", "Metazoa_SRP")
    assert cohort.samples[1].covariates == dict.fromkeys(CLINICAL, 0.1)
    assert [sample.sample_id for sample in cohort.samples] == ["A", "B"]
    assert "not read as genes: 13" in cohort.notes[0]


def test_clinical_columns_may_mix_numbers_and_words_beside_lower_case_genes(read, genes):
    header = f"patient_id,integrative_cluster,{','.join(genes).lower()},brca1_mut\n"
    cohort = read(header + "0,3" + ",1" * 12 + ",0\n2,4ER+" + ",2" * 12 + ",H1047R\n")
    assert cohort.genes == tuple(genes)
    assert cohort.samples[1].covariates == {"integrative_cluster": "4ER+", "brca1_mut": "H1047R"}


def test_clinical_rows_among_the_genes_describe_the_samples(read, table):
    text = "gene,A,B\nsubtype,LumA,Basal\nfu,5.1,9\nESR1,100,200\nOS,1,0\nPGR,300,400\nage,61,\n"
    cohort = read(text, time_column="fu", event_column="OS")
    assert table(cohort) == TWO
    first = cohort.samples[0]
    assert (first.label, first.time, first.event, first.covariates) == ("LumA", 5.1, 1, {"age": 61})


def test_a_marker_is_a_gene_unless_that_gene_is_there_too(read):
    assert read("sample,HER2,PGR\nA,1,2\n").genes == ("ERBB2", "PGR")


def test_an_unknown_name_among_known_genes_is_named_and_can_be_dropped(saved, genes):
    frame = pd.DataFrame([["A", *range(13), "?!"]], columns=["sample", *genes, "QX7", "QX8"])
    assert "unknown names, kept as genes: 1 (QX7)" in saved(frame.iloc[:, :-1]).notes[0]
    with pytest.raises(InputError, match="--drop-column"):
        saved(frame)
    for dropped in ["qx7", "QX8"], "QX*", ["QX7,QX8"]:
        assert saved(frame, drop_columns=dropped).genes == tuple(genes)
    assert saved(frame, drop_columns=["QX*", "typo"]).notes[-1].endswith("typo names no column")


@pytest.mark.parametrize(
    "header",
    [
        "ID_REF,A.AVG_Signal,A.Detection Pval,B.AVG_Signal,B.Detection Pval",
        "ID_REF,AVG_Signal-A,Detection-A,AVG_Signal-B,Detection-B",
        "ID_REF,A,Detection Pval,B,Detection Pval",
        "ID_REF,A,Detection.Pval,B,Detection.Pval.1",
        "ID_REF,A,A_pvalue,B,B_pvalue",
        "ID_REF,A,A_SD,B,B_SD",
        "gene,A_count,A_TPM,B_count,B_TPM",
        "gene,A (counts),A (FPKM),B (counts),B (FPKM)",
        "gene,A,A.tpm,B,B.tpm",
        "tracking_id,A_FPKM,A_conf_lo,B_FPKM,B_conf_lo",
        "Hybridization REF,A,A,B,B\ngene_id,raw_count,scaled_estimate,raw_count,scaled_estimate",
        "Hybridization REF,A,A,B,B\ngene,raw_counts,median_length_normalized,raw_counts,RPKM",
        ",A,,B,\ngene,counts,other,counts,other",
        "sample,A,A,B,B\nmeasure,count,tpm,count,tpm\ngene,,,,",
        ",counts,tpm,counts,tpm\ngene,A,A,B,B",
    ],
)
@pytest.mark.parametrize("delimiter", ",\t")
def test_a_second_measure_is_no_sample(read, table, header, delimiter):
    text = f"{header}\nESR1,100,0.1,200,0.2\nPGR,300,0.3,400,0.4\n"
    assert table(read(text.replace(",", delimiter))) == TWO


def test_the_measure_follows_the_user_or_the_model(read, table):
    text = (
        "gene,A_tpm,A_count,A_vst,B_tpm,B_count,B_vst\nESR1,100,1,5,200,2,6\nPGR,300,3,7,400,4,8\n"
    )
    for options in {"units": "tpm"}, {"model_units": "tpm"}, {"value_column": "TPM"}:
        assert (table(cohort := read(text, **options)), cohort.units) == (TWO, "tpm")
    assert table(read(text, value_column="vst"))["B"] == {"ESR1": 6, "PGR": 8}
    with pytest.raises(InputError, match="no column rlog for --value-column"):
        read(text, value_column="rlog")


@pytest.mark.parametrize(
    "names", ["A_TPM,B_TPM", "P1_SD,P1_PD", "Reference,Tumor_size3", "T1,N1", "S1_ID,S2_ID"]
)
def test_samples_keep_names_that_merely_resemble_measures(read, names):
    cohort = read(f"gene,{names}\nESR1,1,2\nPGR,3,4\n")
    assert ",".join(sample.sample_id for sample in cohort.samples) == names


def test_p_values_under_any_heading_are_known_by_their_values(read, genes):
    rows = "".join(f"{gene},{100 + i},0.{i},{200 + i},0.0{i}\n" for i, gene in enumerate(genes))
    assert list(read("gene,A,X.1,B,X.2\n" + rows).labels.index) == ["A", "B"]


@pytest.mark.parametrize(
    "names",
    [
        "gene_start,gene_end,gene_strand",
        "start_position,end_position,strand",
        "txStart,txEnd,ori",
        "Reference,Start,Strand",
        "width,percent_gc_content,seqnames",
    ],
)
def test_positions_and_strands_are_no_samples(read, table, names):
    assert table(read(f"gene,A,B,{names}\nESR1,100,200,1,9,+\nPGR,300,400,5,7,-\n")) == TWO


def test_two_rows_of_header_that_name_no_known_measure_need_the_option(read, table):
    text = "id,A,A,B,B\ngene,raw,vsn,raw,vsn\nESR1,1,100,2,200\nPGR,3,300,4,400\n"
    with pytest.raises(InputError, match=r"raw, vsn under each sample; --value-column"):
        read(text)
    assert table(read(text, value_column="vsn")) == TWO


@pytest.mark.parametrize(
    "second", ["gene_id,normalized_count,normalized_count", "Composite Element REF,log2 x,log2 x"]
)
def test_firehoses_second_row_of_header_is_no_gene_and_names_no_sample(read, table, second):
    text = f"Hybridization REF,A,B\n{second}\nESR1|2099,100,200\nPGR|5241,300,400\n"
    assert table(read(text)) == TWO
    alone = "".join(line.rpartition(",")[0] + "\n" for line in text.splitlines())
    assert table(read(alone)) == {"A": TWO["A"]}


def test_a_frame_may_have_two_levels_of_columns(table):
    columns = pd.MultiIndex.from_product([["A", "B"], ["tpm", "counts"]])
    frame = pd.DataFrame([[1, 100, 2, 200], [3, 300, 4, 400]], ["ESR1", "PGR"], columns)
    assert table(from_frame(frame)) == TWO


LONG = pd.DataFrame(
    {"gene": ["ESR1", "ESR1", "PGR", "PGR"], "sample": list("ABAB"), "value": [100, 200, 300, 400]}
)


@pytest.mark.parametrize(
    "frame",
    [
        LONG,
        LONG[["sample", "gene", "value"]].sort_values("sample"),
        LONG[["value", "sample", "gene"]],
        LONG.set_axis(["Var1", "Var2", "Freq"], axis=1),
        LONG.set_axis(["symbol", "name", "log2_expr"], axis=1).assign(study="x"),
        LONG.assign(gene=[2099, 2099, 5241, 5241], patient="P1"),
        LONG.rename(columns={"value": "raw_count"}).assign(TPM=[1, 2, 3, 4]),
        LONG.reset_index(),
    ],
)
def test_a_long_table_gives_each_sample_its_own_values(saved, table, frame):
    assert table(saved(frame)) == TWO


def test_a_long_table_brings_its_sheet_and_may_lack_or_repeat_a_gene(read, table):
    text = (
        "sample,label,age,purity,gene,tpm\n1,a,50,.5,ESR1,1\n1,a,50,.5,ESR1,4\n2,b,60,.7,ESR1,2\n"
    )
    cohort = read(text + "2,b,60,.7,PGR,3\n")
    assert table(cohort) == {"1": {"ESR1": 4, "PGR": None}, "2": {"ESR1": 2, "PGR": 3}}
    assert (cohort.samples[1].label, cohort.samples[1].covariates) == (
        "b",
        {"age": 60, "purity": 0.7},
    )


def test_a_long_table_with_several_unknown_values_needs_the_option(saved, table):
    frame = LONG.rename(columns={"value": "vst"}).assign(rlog=[1, 2, 3, 4])
    with pytest.raises(InputError, match=r"--value-column says which of vst, rlog"):
        saved(frame)
    assert table(saved(frame, value_column="vst")) == TWO


def test_no_row_of_a_long_table_is_taken_for_part_of_its_header(read, table):
    text = "fpkm,study,sample,gene\n0.5,brca,A,ESR1\n1.5,brca,B,ESR1\n2,brca,A,PGR\n3,brca,B,PGR\n"
    assert table(read(text)) == {"A": {"ESR1": 0.5, "PGR": 2}, "B": {"ESR1": 1.5, "PGR": 3}}


def test_a_long_table_may_pass_the_limit_on_rows(read, table, monkeypatch):
    monkeypatch.setattr("oncodrift.profiles.reading.limits.MOST_IDS", 3)
    assert table(read(LONG.to_csv(index=False))) == TWO


def test_genes_that_all_repeat_for_no_stated_reason_are_refused(read, table, genes):
    text = "gene,tube,signal\n" + "".join(f"{g},{n},{n}0.5\n" for n in (1, 2) for g in genes)
    with pytest.raises(InputError, match=r"--value-column"):
        read(text)
    assert table(read(text, sample_column="tube"))["2"]["ESR1"] == 20.5
    with pytest.raises(InputError, match=r"--sample-column.*--repeated-genes"):
        read(text, drop_columns=["tube"])
    for rule, value in ("sum", 31), ("highest", 20.5):
        assert read(text, drop_columns=["tube"], repeated_genes=rule).values[0, 0] == value


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Geneid,Chr,Start,End,Strand,Length,A.bam", "{gene},1,{n}00,{n}50,+,51,{n}0"),
        ("gene,exon,A", "{gene},E{n},{n}0"),
        ("gene_id,transcript_id,A", "{gene},{gene}-{n},{n}0"),
    ],
)
def test_exons_and_transcripts_are_summed_to_their_gene(read, table, header, row):
    rows = [row.format(gene=gene, n=n) for gene in ("ESR1", "PGR") for n in (1, 2, 3, 4)]
    cohort = read("\n".join([header, *rows]))
    assert table(cohort) == {"A": {"ESR1": 100, "PGR": 100}}
    assert any("were summed to genes" in note for note in cohort.notes)


def test_an_array_labelled_by_symbol_still_keeps_each_genes_highest_probe(read, genes):
    rows = [
        f"{gene},{n}.5"
        for at, gene in enumerate(genes * 2)
        for n in range(at % 4 - at // 12 * 9 + 1)
    ]
    rows += [f"{gene},{n}.5" for gene in ("AR", "VIM") for n in range(2)]
    assert read("\n".join(["symbol,A", *rows])).values[0, :4].tolist() == [0.5, 1.5, 2.5, 3.5]


def test_a_study_or_a_group_in_the_first_column_is_not_the_id(read, table):
    for first in "STUDY_ID", "tissue", "patient_id":
        assert table(read(f"{first},SAMPLE_ID,ESR1,PGR\nbrca,A,100,300\nbrca,B,200,400\n")) == TWO


def test_the_user_may_choose_the_column_of_ids(saved, table):
    frame = pd.DataFrame({"probe": ["p1", "p2"], "A": [100, 300], "B": [200, 400]})
    assert table(saved(frame.assign(code=[2099, 5241]), id_column="Code")) == TWO
    with pytest.raises(InputError, match="no column symbol for --id-column, only"):
        saved(frame, id_column="symbol")


@pytest.mark.parametrize("in_file", [False, True])
def test_an_anndatas_layers_raw_and_gene_names_can_be_read(tmp_path, table, in_file):
    counts = pd.DataFrame(TWO).T.to_numpy(float)
    genes = pd.DataFrame({"kind": ["a", "b", "c"], "symbol": ["ESR1", "PGR", "AR"]}, list("012"))
    data = anndata.AnnData(np.c_[counts, [5, 6]], pd.DataFrame(index=list("AB")), genes)
    data.raw = data
    data = data[:, :2].copy()
    data.var_names = ["ESR1", "PGR"]
    data.layers["counts"], data.X = counts, counts - 250
    data.write_h5ad(tmp_path / "x.h5ad")

    def read(**options):
        options = ReadOptions(**options)
        return read_cohort(tmp_path / "x.h5ad", options) if in_file else from_anndata(data, options)

    assert "negative values" in read().notes[0]
    assert "--layer can choose from counts, raw" in read().notes[0]
    assert table(read(layer="counts")) == TWO
    assert table(read(layer="raw"))["B"] == TWO["B"] | {"AR": 6}
    assert read(layer="X", id_column="kind", genes_in="columns").genes[0].lower() == "a"
    assert read(layer="counts", drop_columns=["PGR"]).genes == ("ESR1",)
    with pytest.raises(InputError, match="no layer logs; --layer can choose from counts, raw"):
        read(layer="logs")


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize("spell", [str, str.lower])
def test_no_current_symbol_is_taken_for_anything_but_a_gene(spell, turn):
    symbols = list(known(Kind.SYMBOL).values())
    frame = pd.DataFrame(np.ones((2, len(symbols))), list("AB"), list(map(spell, symbols)))
    assert list(from_frame(frame.T if turn else frame).genes) == symbols
    assert from_frame(frame[[spell("CPM"), spell("EFS")]]).genes == ("CPM", "EFS")


def test_whole_numbers_under_an_odd_name_among_fractions_are_no_gene(saved, genes):
    values = np.random.default_rng(0).normal(8, 1, (12, 12))
    frame = pd.DataFrame(values, columns=genes).assign(FUP=range(100, 112), T=[1, 2, 3] * 4)
    frame.insert(0, "sample", [f"P{i}" for i in range(12)])
    cohort = saved(frame)
    assert (cohort.genes, cohort.samples[1].covariates) == (tuple(genes), {"FUP": 101, "T": 2})


@pytest.mark.parametrize(
    "header",
    [
        "gene,A,B,baseMean,log2FoldChange,stat,padj",
        "gene,A,B,chr,from,to,GC",
        "gene,A,B,Mean,SD,median,max",
    ],
)
def test_statistics_beside_the_samples_are_left_out(read, table, header):
    assert table(read(f"{header}\nESR1,100,200,1,2,3,4\nPGR,300,400,5,6,7,8\n")) == TWO


@pytest.mark.parametrize("order", [["gene", "sample", "value"], ["sample", "gene", "value"]])
def test_a_long_table_needs_no_header(read, table, order):
    assert table(read(LONG[order].to_csv(index=False, header=False))) == TWO


def test_dexseqs_numbered_exons_are_summed(read):
    rows = [f"ENSG00000091831.24:00{n}\t{n}0\nENSG00000082175:E00{n}\t1\n" for n in (1, 2, 3, 4)]
    assert read("".join(rows)).values.tolist() == [[100, 4]]


@pytest.mark.parametrize("samples", [3, 400])
def test_a_column_that_names_one_control_is_no_gene(saved, samples):
    ids, named = [f"S{n}" for n in range(samples)], [None] * (samples - 1) + ["pool-a"]
    cohort = saved(pd.DataFrame({"sample_id": ids, "ESR1": 1.5, "PGR": 2.5, "Control": named}))
    assert (cohort.genes, [s.control for s in cohort.samples]) == (("ESR1", "PGR"), named)


def test_a_sample_may_be_called_control(saved):
    cohort = saved(pd.DataFrame({"gene": ["ESR1", "PGR"], "control": [1, 2], "treated": [3, 4]}))
    assert [sample.sample_id for sample in cohort.samples] == ["control", "treated"]
