import datetime
import gzip
import lzma
import subprocess
import sys

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from oncodrift.errors import InputError
from oncodrift.profiles.genes import Kind, known
from oncodrift.profiles.reading import DEMO, ReadOptions, from_anndata, from_frame, read_cohort

CLEAN = "gene,S1,007,1E5\nESR1,1234.5,2.25,0\nPGR,12000,-0.5,7\nERBB2,3.125,,1500\n"
TURNED = "sample_id,ESR1,PGR,ERBB2\nS1,1234.5,12000,3.125\n007,2.25,-0.5,\n1E5,0,7,1500\n"
EXPECTED = {
    "S1": {"ESR1": 1234.5, "PGR": 12000, "ERBB2": 3.125},
    "007": {"ESR1": 2.25, "PGR": -0.5, "ERBB2": None},
    "1E5": {"ESR1": 0, "PGR": 7, "ERBB2": 1500},
}


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAVED_AS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Expression of batch 4\n\n" + text,
    "padded title": lambda text: "Expression,,,\n,,,\n" + text,
    "title with numbers": lambda text: "Run,4,2024\n" + text,
    "comments": lambda text: "# made by a, b, c, d\n" + text + "# end\n",
    "commented header": lambda text: "#" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "stray spaces": lambda text: each_line(text, lambda line: f" {line.replace(',', ' , ')} "),
    "other case": lambda text: text.replace("ESR1", "esr1").replace("gene", "GENE"),
    "quoted": lambda text: each_line(text, lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing delimiters": lambda text: each_line(text, lambda line: line + ",,"),
    "indented": lambda text: each_line(text, lambda line: "," + line),
    "thousands": lambda text: text.replace("1234.5", '"1,234.5"').replace("12000", '"12,000"'),
    "typeset minus": lambda text: text.replace("-", "\u2212"),
    "empty corner": lambda text: text[text.index(",") :],
    "R's short header": lambda text: text[text.index(",") + 1 :].replace(",", "\t"),
    "no last line end": lambda text: text.rstrip(),
}


@pytest.mark.parametrize("text", [CLEAN, TURNED], ids=["genes in rows", "genes in columns"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_users_save_it_reads_like_the_clean_one(read, table, way, text):
    assert table(read(SAVED_AS[way](text))) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        '"A" "B"\n"ESR1" 1 2\n"PGR" 3 NA\n',
        '"","gene","A","B"\n"1","ESR1",1,2\n"2","PGR",3,NA\n',
        '"gene"\t"A"\t"B"\n"1"\t"ESR1"\t1\t2\n"2"\t"PGR"\t3\tNA\n',
        'gene_id,entrez_id,A,B,remark\nESR1,2099,1,2,"receptor, alpha"\nPGR,5241,3,,receptor\n',
        "gene,A,B\nESR1,1,2,\nPGR,3,,\n",
        "gene,A,B,Total\nESR1,1,2,3\nPGR,3,n/a,3\nTotal,4,2,6\n",
        "ESR1,PGR,sample_id\n1,3,A\n2,,B\n",
    ],
)
def test_row_numbers_annotation_and_totals_are_not_expression(read, table, text):
    assert table(read(text)) == {"A": {"ESR1": 1, "PGR": 3}, "B": {"ESR1": 2, "PGR": None}}


@pytest.mark.parametrize(
    ("text", "sample"),
    [
        ("gene,007\nESR1,1\nPGR,2\n", "007"),
        ("A\nESR1\t1\nPGR\t2\n", "A"),
        ("Counts of one patient\ngene\tcount\nESR1\t1\nPGR\t2\n", "lab"),
        ("ESR1,1\nPGR,2\n", "lab"),
        ("gene,sample\n2099.0,1\n5241.0,2\n", "sample"),
        ("Gene ID,Start,Coverage,FPKM,TPM\nESR1,9,8,7,1\nPGR,9,8,7,2\n", "lab"),
        (",stable,A\n1,ESR1,1\n2,PGR,2\n3,pgr,0\n", "A"),
        ("sample_id,ESR1,PGR\n#12,1,2\n", "#12"),
    ],
)
def test_one_sample_is_named_by_its_heading_or_else_its_file(read, table, text, sample):
    assert table(read(text)) == {sample: {"ESR1": 1, "PGR": 2}}


def test_clinical_columns_beside_the_genes_describe_the_samples(read):
    cohort = read("sample_id,ESR1,label,PGR,time,event\nA,1,0,2,10,1\nB,3,1,4,20,0\n")
    assert cohort.genes == ("ESR1", "PGR")
    assert [(s.label, s.time) for s in cohort.samples] == [("0", 10), ("1", 20)]


def test_the_axis_comes_from_the_sheet_or_the_model_or_is_asked_for(read, write):
    text = ",a1,a2\nzz1,1,2\nzz2,3,4\n"
    with pytest.raises(InputError, match=r"rows \(zz1, zz2\) or the columns .* --genes-in"):
        read(text)
    assert read(text, genes_in="columns").genes == ("a1", "a2")
    assert read(text, model_genes=["zz1", "zz2"]).genes == ("zz1", "zz2")
    assert read(text, samples=write("s.csv", "sample_id,label\nzz1,x\n")).genes == ("a1", "a2")


def test_gene_ids_outweigh_a_stale_corner_heading(read):
    assert read("sample_id,1,2,3\nESR1,1,2,3\nPGR,3,4,5\n").genes == ("ESR1", "PGR")
    entrez = "".join(f"{number},1\n" for number in list(known(Kind.ENTREZ))[:6000])
    assert read("sample_id,A\n" + entrez).samples[0].sample_id == "A"


def test_infinity_is_not_measured_and_minus_infinity_ranks_lowest(read, table):
    cohort = read("gene,A\nESR1,Inf\nPGR,-Inf\nMKI67,-3\n")
    assert table(cohort) == {"A": {"ESR1": None, "PGR": -4, "MKI67": -3}}
    assert cohort.notes[0].endswith("not measured: 1 (ESR1)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("-0.5", "high"),
            r"lab.txt: the cell in line 3 \(PGR\), column 007 is not a",
        ),
        (TURNED.replace("1234.5", "#DIV/0!"), r"line 2 \(S1\), column ESR1 is not a number"),
        ("ESR1\tlow\nPGR\t2\n", r"line 1 \(ESR1\), column 2 is not a number"),
        ("gene;A\nESR1;1.5\nPGR;2,5\n", "not a number with '.' as the decimal mark"),
        (CLEAN.replace("1E5", "S1"), "duplicate sample id: S1"),
        (TURNED.replace("007", ""), "sample number 2 has no id"),
        (CLEAN + "MKI67,1\n", "line 5 has 2 cells where the table has 4"),
        (CLEAN.replace("2.25", "2,25"), "line 2 has 5 cells"),
        ("gene\tA\nESR1\t1,234\nPGR\t12\n", "decimals or thousands.*--decimal"),
        ("gene;A\nESR1;1.234\nPGR;12\n", "decimals or thousands.*--decimal"),
        ("ESR1,1,2\nPGR,3,4\n", "add a header"),
        ("A,B\n1.5,2\n2.5,4\n", "first column holds values"),
        ("", "it is empty"),
        ("gene,A,B\n", "no row"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (lzma.compress(CLEAN.encode()), "unpack it"),
    ],
)
def test_a_file_that_cannot_be_read_surely_gets_a_message_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_decimal_option_settles_thousands(read):
    text = "gene\tA\nESR1\t1,250\nPGR\t12\n"
    assert read(text, decimal="point").values.tolist() == [[1250, 12]]
    assert read(text, decimal="comma").values.tolist() == [[1.25, 12]]


def test_a_long_file_finds_a_late_decimal_mark_and_a_late_mistake(read, monkeypatch):
    monkeypatch.setattr("oncodrift.profiles.reading.tables.delimited.BLOCK_CHARACTERS", 100)
    text = "gene;A;B\n" + "".join(f"g{i};{i};0\n" for i in range(500))
    assert read(text + "g500;0,5;1\n").values[0].tolist() == [*range(500), 0.5]
    with pytest.raises(InputError, match=r"line 502 \(g500\), column B"):
        read(text + "g500;1;x\n")


@pytest.mark.parametrize("name", ["x.csv.gz", "x.parquet", "x.xlsx", "x.h5ad"])
def test_a_damaged_file_is_named(read, name):
    with pytest.raises(InputError, match=name):
        read(gzip.compress(CLEAN.encode())[:-9], name)


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize("name", ["x.csv.gz", "x.parquet", "x.xlsx"])
def test_what_pandas_writes_reads_back(tmp_path, table, name, turn):
    frame = pd.DataFrame(EXPECTED).T if turn else pd.DataFrame(EXPECTED)
    save = {"gz": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}
    save[name.rpartition(".")[2]](tmp_path / name)
    cohort = read_cohort(tmp_path / name)
    assert table(cohort) == EXPECTED
    assert (cohort.name, cohort.values.flags.c_contiguous) == ("x", True)


@given(
    arrays(
        np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e9, 1e9, width=32)
    ),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_any_values_survive_a_text_file(tmp_path_factory, values, delimiter, turn):
    genes = [f"{i}_at" for i in range(values.shape[1])]
    frame = pd.DataFrame(values, [f"{i:03}" for i in range(len(values))], genes)
    path = tmp_path_factory.getbasetemp() / "any.txt"
    (frame.T if turn else frame).to_csv(
        path, sep=delimiter, decimal="," if delimiter == ";" else "."
    )
    cohort = read_cohort(path)
    np.testing.assert_array_equal(cohort.values, values)
    assert [sample.sample_id for sample in cohort.samples] == list(frame.index)


def test_parquet_may_repeat_a_gene_and_store_numbers_as_text(tmp_path, table):
    columns = [pa.array([7, 8]), pa.array([1, 5]), pa.array([2.0, None]), pa.array(["3", "NA"])]
    pq.write_table(pa.table(columns, ["sample_id", "ESR1", "ESR1", "PGR"]), tmp_path / "x.parquet")
    expected = {"7": {"ESR1": 2, "PGR": 3}, "8": {"ESR1": 5, "PGR": None}}
    assert table(read_cohort(tmp_path / "x.parquet")) == expected


def test_a_word_among_a_parquet_columns_numbers_is_located(tmp_path):
    pq.write_table(pa.table({"gene": ["ESR1", "PGR"], "A": ["1", "low"]}), tmp_path / "x.parquet")
    with pytest.raises(InputError, match="row PGR, column A is not a number"):
        read_cohort(tmp_path / "x.parquet")


def test_a_workbook_gives_back_the_genes_that_it_made_dates(tmp_path, table):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    dates = datetime.date(2023, 9, 7), datetime.date(2023, 3, 1)
    for row in [["Results"], [], ["gene", 12], [dates[0], 1.234], [dates[1], 2], [2099, 3]]:
        sheet.append(row)
    book.save(tmp_path / "x.xlsx")
    cohort = read_cohort(tmp_path / "x.xlsx", ReadOptions(worksheet="data"))
    assert table(cohort) == {"12": {"SEPTIN7": np.float32(1.234), "ESR1": 3}}
    assert "left out: 1 (2023-03-01)" in cohort.notes[0]


def test_a_workbooks_error_cell_is_no_number(tmp_path):
    pd.DataFrame({"A": [1, "#DIV/0!"]}, ["ESR1", "PGR"]).to_excel(tmp_path / "x.xlsx", startrow=4)
    with pytest.raises(InputError, match=r"line 7 \(PGR\), column A is not a number"):
        read_cohort(tmp_path / "x.xlsx")


def test_a_hidden_worksheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "x.xlsx") as writer:
        for name, value in ("old", 1), ("new", 2):
            pd.DataFrame({"A": [value]}, ["ESR1"]).to_excel(writer, sheet_name=name)
        writer.book.active, writer.sheets["old"].sheet_state = 1, "hidden"
    assert read_cohort(path).values.item() == 2
    assert read_cohort(path, ReadOptions(worksheet="old")).values.item() == 1


def test_a_workbook_that_starts_with_a_cover_names_the_option(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "x.xlsx") as writer:
        pd.DataFrame({"Exported by": ["the core"]}).to_excel(writer, index=False)
        pd.DataFrame(EXPECTED).to_excel(writer, sheet_name="data")
    with pytest.raises(InputError, match=r"no row with an id and numbers.*--worksheet"):
        read_cohort(path)


def test_a_frame_reads_in_any_shape_and_is_left_unchanged(table):
    frame = pd.DataFrame(EXPECTED, dtype=np.float32)
    for shape in frame, frame.T, frame.T.reset_index(names="sample_id"), frame.astype("Float64"):
        assert table(from_frame(shape)) == EXPECTED
    repeated = pd.DataFrame({"A": [1, 2, 3]}, ["ESR1", "2099", "PGR"], dtype=np.float32)
    cohort = from_frame(repeated, pd.DataFrame({"label": [1.0]}, ["A"]))
    assert (cohort.values.tolist(), cohort.samples[0].label) == ([[2, 3]], "1")
    assert repeated["A"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("store", [np.array, scipy.sparse.csr_matrix])
def test_anndata_brings_its_own_sheet(tmp_path, table, store):
    obs = pd.DataFrame({"label": pd.Categorical(["LumA", None])}, ["A", "B"])
    data = anndata.AnnData(store([[0.0, 1], [2, 3]]), obs, pd.DataFrame(index=["esr1", "PGR"]))
    data.write_h5ad(tmp_path / "x.h5ad")
    for cohort in from_anndata(data), read_cohort(tmp_path / "x.h5ad"):
        assert table(cohort) == {"A": {"ESR1": 0, "PGR": 1}, "B": {"ESR1": 2, "PGR": 3}}
        assert [sample.label for sample in cohort.samples] == ["LumA", None]


def test_the_demo_cohort_is_small_and_has_labels_and_outcomes():
    cohort = read_cohort(DEMO)
    assert sum(path.stat().st_size for path in DEMO.iterdir()) < 2e6
    assert (cohort.values.shape, cohort.notes) == ((128, 5000), ())
    assert len({sample.label for sample in cohort.samples}) == 5
    assert sum(sample.event is True for sample in cohort.samples) == 64


def test_reading_text_or_parquet_does_not_import_pandas(tmp_path):
    pd.DataFrame(EXPECTED).to_parquet(tmp_path / "x.parquet")
    code = (
        "import sys; from oncodrift.profiles.reading import *; read_cohort(DEMO); "
        "read_cohort(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "x.parquet"]).returncode == 0
