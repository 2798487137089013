import pytest

from oncodrift.profiles.reading import ReadOptions, read_cohort


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """The cohort in a file with this text."""
    return lambda text, name="lab.txt", **options: read_cohort(
        write(name, text), ReadOptions(**options)
    )


@pytest.fixture
def table():
    """A cohort's values by sample and gene, with None where a gene is not measured."""
    return lambda cohort: {
        sample.sample_id: {g: v if v == v else None for g, v in zip(cohort.genes, row, strict=True)}
        for sample, row in zip(cohort.samples, cohort.values.tolist(), strict=True)
    }


@pytest.fixture
def genes():
    """Enough known genes for the rules that go by what most ids are."""
    return [
        "ESR1",
        "PGR",
        "ERBB2",
        "MKI67",
        "FOXA1",
        "GATA3",
        "KRT5",
        "EGFR",
        "TP53",
        "MYC",
        "CCNB1",
        "BCL2",
    ]


@pytest.fixture
def described(read, write):
    """The cohort of samples with these ids and this sheet."""

    def described(sheet, ids="007,B", **options):
        matrix = f"gene,{ids}\nESR1" + ",1" * len(ids.split(",")) + "\n"
        return read(matrix, samples=write("sheet.csv", sheet), **options)

    return described
