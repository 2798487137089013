import numpy as np
import pytest

from oncodrift.errors import InputError
from oncodrift.profiles.alignment import resolve
from oncodrift.profiles.reading import ReadOptions, read_cohort, read_genes


def tsv(*lines):
    return "".join(line.replace(" ", "\t").replace("~", " ") + "\n" for line in lines)


ESR1, PGR = "ENSG00000091831.24", "ENSG00000082175.15"
HTSEQ = tsv(f"{ESR1} 10", f"{PGR} 20", "__no_feature 900", "__ambiguous 9")
GDC = tsv(
    "#~gene-model:~GENCODE~v36",
    "gene_id gene_name gene_type unstranded stranded_first stranded_second tpm_unstranded "
    "fpkm_unstranded fpkm_uq_unstranded",
    "N_unmapped   9 9 9   ",
    f"{ESR1} ESR1 protein_coding 10 1 9 1.5 0.5 0.25",
    f"{PGR} PGR protein_coding 20 2 18 2.5 0.75 0.5",
)
RSEM = tsv(
    "gene_id transcript_id(s) length effective_length expected_count TPM FPKM",
    f"{ESR1} ENST1,ENST2 1000.50 900.50 10.00 1.50 0.50",
    f"{PGR} ENST3 2000.00 1900.00 20.00 2.50 0.75",
)
ISOFORMS = tsv(
    "transcript_id gene_id length effective_length expected_count TPM FPKM IsoPct",
    f"t1 {ESR1} 10 9 4.00 1.00 0.25 40.00",
    f"t2 {ESR1} 10 9 6.00 0.50 0.25 60.00",
    f"t3 {PGR} 10 9 20.00 2.50 0.75 100.00",
)
SALMON = tsv(
    "Name Length EffectiveLength TPM NumReads",
    "ENST00000000001.2 900 750.5 1 3.5",
    "ENST00000000002.1 900 750.5 0.5 6.5",
    "ENST00000000003.1 900 750.5 2.5 20",
    "ENST00000000004.1 900 750.5 7 70",
)
GTF = "".join(
    f"6\tx\t{kind}\t{start}\t{end}\t.\t+\t.\t"
    f'gene_id "{gene}"; transcript_id "ENST0000000000{n}.9";\n'
    for kind, start, end, gene, n in [
        ("gene", 1, 9000, ESR1, 1),
        ("exon", 1, 100, ESR1, 1),
        ("exon", 51, 150, ESR1, 2),
        ("exon", 60, 70, ESR1, 2),
        ("exon", 301, 350, ESR1, 2),
        ("exon", 1, 1000, PGR, 3),
    ]
)
COUNTS, TPM = {"ESR1": 10, "PGR": 20}, {"ESR1": 1.5, "PGR": 2.5}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("A.htseq.counts", HTSEQ),
        ("A.rna_seq.augmented_star_gene_counts.tsv", GDC),
        ("A.genes.results", RSEM),
        ("A.isoforms.results", ISOFORMS),
    ],
)
def test_a_pipelines_file_gives_its_counts_without_summary_rows(read, table, name, text):
    cohort = read(text, name)
    assert (table(cohort), cohort.units) == ({"A": COUNTS}, "counts")


@pytest.mark.parametrize("text", [GDC, RSEM, ISOFORMS])
@pytest.mark.parametrize("options", [{"units": "tpm"}, {"model_units": "tpm"}])
def test_the_tpm_column_is_read_for_a_user_or_model_that_wants_it(read, table, text, options):
    cohort = read(text, **options)
    assert (table(cohort), cohort.units) == ({"lab": TPM}, "tpm")


@pytest.mark.parametrize(
    ("counts", "strand", "expected"),
    [("10 5 6", None, 10), ("10 9 1", None, 9), ("10 1 11", None, 11), ("10 1 11", "forward", 1)],
)
def test_star_counts_come_from_the_strand_that_has_the_reads(read, table, counts, strand, expected):
    text = tsv("N_unmapped 9 9 9", "N_noFeature 50 900 50", f"{ESR1} {counts}")
    assert table(read(text, "A_ReadsPerGene.out.tab", strand=strand)) == {"A": {"ESR1": expected}}


@pytest.mark.parametrize("bams", ["/x/A.sorted.bam /x/B.sorted.bam", "A/out.bam B/out.bam"])
def test_featurecounts_names_samples_by_their_bam_files_and_gives_lengths(read, table, bams):
    text = tsv(
        '#~Program:featureCounts~v2;~Command:"featureCounts"~"-a"',
        f"Geneid Chr Start End Strand Length {bams}",
        "ESR1 6;6 1;50 20;90 +;+ 100 10 1",
        "PGR 11 1 400 - 400 20 2",
    )
    cohort = read(text)
    assert table(cohort) == {"A": COUNTS, "B": {"ESR1": 1, "PGR": 2}}
    np.testing.assert_allclose(
        2 ** read(text, log_tpm=True).values[0] - 1, [2e6 / 3, 1e6 / 3], 1e-5
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tx.tsv", tsv("ENST00000000001 ESR1", "ENST00000000002.7 ESR1", "ENST00000000003 PGR")),
        ("tx.csv", f"gene,tx\n{ESR1},ENST00000000001\n2099,ENST00000000002\npgr,ENST00000000003\n"),
        ("genes.gtf", GTF),
    ],
)
def test_transcripts_are_summed_through_a_map(read, write, table, name, text):
    cohort = read(SALMON, "A/quant.sf", gene_map=write(name, text))
    assert table(cohort) == {"A": COUNTS}
    assert "left out: 1 (ENST00000000004.1)" in cohort.notes[0]


def test_transcripts_without_a_map_stay_transcripts_unless_they_name_their_genes(read, table):
    assert "--gene-map" in read(SALMON).notes[0]
    named = SALMON.replace(".2\t", f".2|{ESR1}|x|\t").replace("2.1\t", f"2.1|{ESR1}|x|\t")
    assert table(read(named))["lab"]["ESR1"] == 10


def test_logged_transcripts_are_not_summed(read, write):
    ids = [f"ENST{i:011}" for i in range(1000)]
    gene_map = write("map.csv", "".join(f"{i},ESR1\n" for i in ids))
    with pytest.raises(InputError, match="logarithms"):
        read("tx,A\n" + "".join(f"{i},2.5\n" for i in ids), gene_map=gene_map)


def test_probes_take_the_highest_value_and_those_of_several_genes_are_left_out(read, write, table):
    gene_map = write(
        "GPL1.txt",
        tsv("#ID~=~probe", "ID GB_ACC Gene~Symbol", "1_at X1 ESR1", "2_at X2 ESR1")
        + tsv("3_at X3 PGR~///~AR", "4_at X4 ---"),
    )
    cohort = read("probe,A,B\n1_at,1,5\n2_at,2,\n3_at,3,3\n4_at,4,4\n", gene_map=gene_map)
    assert table(cohort) == {"A": {"ESR1": 2}, "B": {"ESR1": 5}}
    assert read(HTSEQ, gene_map=gene_map).genes == ("ESR1", "PGR")
    with pytest.raises(InputError, match=r"none of its ids \(9_at\) is in"):
        read("probe,A\n9_at,1\n", gene_map=gene_map)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("genes.gtf", GTF),
        ("l.csv", "ESR1,200\nPGR,1000\n"),
        (
            "l.tsv",
            tsv("ensembl_id type length", f"{PGR} x 1000", f"{ESR1} x 200", "ENSG00000000003 x "),
        ),
    ],
)
def test_lengths_come_from_the_union_of_exons_or_from_a_table(read, write, name, text):
    assert read(HTSEQ, lengths=write(name, text)).lengths.tolist() == [200, 1000]


def test_lengths_of_other_genes_are_refused(read, write):
    with pytest.raises(InputError, match=r"none of its genes \(ESR1, PGR\) has a length"):
        read(HTSEQ, lengths=write("l.csv", "AR,200\n"))


@pytest.mark.parametrize("pattern", ["{}.txt", "{}/counts.txt"])
def test_a_folder_has_a_file_for_each_sample(write, tmp_path, table, pattern):
    write(pattern.format("A"), HTSEQ)
    write(pattern.format("B"), tsv("PGR 2", "AR 3"))
    write("samples.csv", "sample_id,label\nB,y\nA,x\n")
    write("README.txt", "Counts of two samples")
    cohort = read_cohort(tmp_path)
    assert table(cohort) == {"A": COUNTS | {"AR": None}, "B": {"ESR1": None, "PGR": 2, "AR": 3}}
    assert [(s.label, s.source) for s in cohort.samples] == [(x, tmp_path.name) for x in "xy"]


def test_a_gdc_download_matches_its_sheet_by_file_name(write, tmp_path, table):
    name = "0a1b.rna_seq.augmented_star_gene_counts.tsv"
    write(f"f00d/{name}", GDC)
    write("f00d/annotations.txt", "remarks")
    write(
        "gdc_sample_sheet.2024.tsv",
        tsv("File~ID File~Name Sample~ID Type", f"f00d {name} T-1 Tumor"),
    )
    cohort = read_cohort(tmp_path, ReadOptions(label_column="type"))
    assert (table(cohort), cohort.samples[0].label) == ({"0a1b": COUNTS}, "Tumor")


def test_a_folder_without_one_clear_matrix_is_refused(write, tmp_path):
    with pytest.raises(InputError, match=r"no expression\.\* file"):
        read_cohort(tmp_path)
    write("expression.csv", HTSEQ)
    write("expression.tsv", HTSEQ)
    with pytest.raises(InputError, match=r"both expression\.csv and expression\.tsv"):
        read_cohort(tmp_path)


GEO = tsv(
    '!Series_title "A~study"',
    "",
    '!Sample_platform_id "GPL9" "GPL9"',
    '!Sample_characteristics_ch1 "age:~58" "group:~Her2"',
    '!Sample_characteristics_ch1 "group:~Basal" ""',
    "!series_matrix_table_begin",
    '"ID_REF" "GSM1" "GSM2"',
    "2099 1.5 null",
    "20 3 4",
    "!series_matrix_table_end",
)


def test_geo_gives_labels_and_its_probe_numbers_are_not_entrez_ids(read, write, table):
    cohort = read(GEO, label_column="group")
    assert table(cohort)["GSM2"] == {"GPL9:2099": None, "GPL9:20": 4}
    assert [(s.label, s.covariates) for s in cohort.samples] == [
        ("Basal", {"age": 58}),
        ("Her2", {}),
    ]
    assert read(GEO, gene_map=write("map.csv", "20,PGR\n")).genes == ("PGR",)


GCT = tsv("#1.2", "2 1", "Name Description A", "ESR1 2099 10", "PGR na 20")


def test_gct_is_read_with_its_annotation(read, table):
    assert table(read(GCT)) == {"A": COUNTS}
    newer = tsv("#1.3", "2 1 2 1", "id a b A", "label na na LumA", "ESR1 1 x 10", "PGR 2 y 20")
    assert (table(read(newer)), read(newer).samples[0].label) == ({"A": COUNTS}, "LumA")


@pytest.mark.parametrize(("text", "message"), [(GEO, "cut short"), (GCT, "promises 2 genes")])
def test_a_download_that_broke_off_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read("\n".join(text.splitlines()[:-1]))


def test_a_cbioportal_study_joins_its_samples_and_patients(write, tmp_path, table):
    write("data_mrna_seq.txt", tsv("Hugo_Symbol Entrez_Gene_Id A", " 2099 10", "PGR  20"))
    write("data_clinical_sample.txt", tsv("#Patient Sample", "PATIENT_ID SAMPLE_ID", "P A"))
    write(
        "data_clinical_patient.txt",
        tsv(
            "#Id Subtype Status Time",
            "PATIENT_ID SUBTYPE OS_STATUS OS_MONTHS",
            "P LumA 1:DECEASED 7.5",
        ),
    )
    cohort = read_cohort(tmp_path)
    (sample,) = cohort.samples
    assert table(cohort) == {"A": COUNTS}
    assert (sample.patient_id, sample.label, sample.time, sample.event) == ("P", "LumA", 7.5, True)


@pytest.mark.parametrize(
    "text", ["# my panel\nesr1\n\nKNTC2\n", "ESR1, NDC80", "rank,gene\n1,2099\n2,NDC80\n"]
)
def test_a_panel_file_gives_current_symbols(write, text):
    assert resolve(read_genes(write("panel.txt", text))) == ("ESR1", "NDC80")


def test_platforms_that_number_their_probes_alike_are_kept_apart(write, tmp_path):
    write("first.txt", GEO)
    write("second.txt", GEO.replace("GPL9", "GPL8").replace("GSM", "GSM0"))
    assert read_cohort(tmp_path).genes == ("GPL9:2099", "GPL9:20", "GPL8:2099", "GPL8:20")


@pytest.mark.parametrize("heading", ["TPM", "expected_count"])
def test_samples_pasted_side_by_side_under_one_heading_are_refused(read, heading):
    with pytest.raises(InputError, match=f"2 columns are headed {heading}"):
        read(tsv(f"gene_id {heading} {heading}", "ESR1 1 2", "PGR 3 4"))


CUFFLINKS = (
    "tracking_id class_code nearest_ref_id gene_id gene_short_name tss_id locus length coverage "
    "FPKM FPKM_conf_lo FPKM_conf_hi FPKM_status"
)
RCC = (
    "<Header>\nFileVersion,1.7\n</Header>\n\n<Sample_Attributes>\nID,tube 1\nOwner,\n"
    "</Sample_Attributes>\n\n<Lane_Attributes>\nID,1\n</Lane_Attributes>\n\n<Code_Summary>\n"
    "CodeClass,Name,Accession,Count\nPositive,POS_A(128),ERCC_00117.1,900\n"
    "Endogenous,ESR1,NM_000125.2,10\nHousekeeping,PGR,NM_000926.2,20\n"
    "Negative,NEG_A(0),ERCC_00096.1,3\n</Code_Summary>\n\n<Messages>\n</Messages>\n"
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "{}/genes.fpkm_tracking",
            tsv(
                CUFFLINKS,
                "XLOC_000001 - - XLOC_000001 ESR1 TSS1 6:1-9 - - 10 5 15 OK",
                f"{PGR} - - {PGR} PGR - 11:1-9 - - 20 15 25 OK",
            ),
        ),
        (
            "{}/isoforms.fpkm_tracking",
            tsv(
                CUFFLINKS,
                "CUFF.1.1 = - CUFF.1 ESR1 - 6:1-9 90 1.5 4 1 9 OK",
                "CUFF.1.2 j - CUFF.1 ESR1 - 6:1-9 90 - 6 1 9 OK",
                f"t3 - - {PGR} PGR - 11:1-9 90 2 20 15 25 OK",
            ),
        ),
        (
            "{}.gene_abund.tab",
            tsv(
                "Gene~ID Gene~Name Reference Strand Start End Coverage FPKM TPM",
                "STRG.1 ESR1 6 + 1 9 1.5 2 10",
                f"{PGR} - X - 1 9 2.5 4 20",
            ),
        ),
        (
            "{}/t_data.ctab",
            tsv(
                "t_id chr strand start end t_name num_exons length gene_id gene_name cov FPKM",
                "1 6 + 1 9 t1 2 90 MSTRG.1 ESR1 1.5 4",
                "2 6 + 1 9 t2 2 90 MSTRG.1 ESR1 1.5 6",
                "3 X - 1 9 t3 1 90 MSTRG.2 PGR 1.5 20",
            ),
        ),
        ("{}.HTSeq", tsv(f"{ESR1} ESR1 10", f"{PGR} PGR 20", "__no_feature  9")),
        ("{}.cnts", tsv(f"{ESR1} ESR1 coding 10", f"{PGR} PGR coding 20", "__no_feature 9")),
        (
            "{}.rsem.genes.results",
            tsv(
                "gene_id raw_count scaled_estimate transcript_id",
                "ESR1|2099 10 1e-5 uc1.1",
                "PGR|5241 20 2e-5 uc2.1",
            ),
        ),
        ("{}.RCC", RCC),
        ("{}.rcc", RCC.replace("\n", "\r\n")),
        ("{}.csv", "gene_id,count\nMSTRG.5|ESR1,10\nPGR|STRG.9,20\n"),
    ],
)
def test_a_folder_of_a_tools_files_needs_no_option(write, tmp_path, table, name, text):
    write(name.format("A"), text)
    write(name.format("B"), text)
    write("run.log", "done")
    assert table(read_cohort(tmp_path)) == {"A": COUNTS, "B": COUNTS}


def test_rsems_shares_are_read_as_tpm(read):
    text = tsv("gene_id raw_count scaled_estimate", "ESR1 10 0.25", "PGR 20 0.75")
    assert read(text, units="tpm").values.tolist() == [[250_000, 750_000]]


def test_a_column_of_a_table_without_header_is_chosen_by_its_number(read, table):
    text = tsv(f"{ESR1} ESR1 6 10", f"{PGR} PGR 11 20")
    with pytest.raises(InputError, match="--value-column"):
        read(text)
    assert table(read(text, value_column="4")) == {"lab": COUNTS}


def test_an_rcc_file_is_joined_by_its_name_or_its_id_and_must_be_whole(read, write):
    for given in "lane_01.RCC", "tube 1":
        sheet = write("s.csv", f"sample,label\n{given},x\n")
        assert read(RCC, "lane_01.RCC", samples=sheet).samples[0].label == "x"
    with pytest.raises(InputError, match="cut short"):
        read(RCC[: RCC.index("Negative")], "A.RCC")
    with pytest.raises(InputError, match="PlexSet"):
        read(RCC.replace("Endogenous", "Endogenous1s"), "A.RCC")


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        (
            "GPL1.txt",
            "ID\tGB_LIST\tRANGE_START\tgene_assignment\n"
            "11\tNM_1,BC1\t7157\tNM_1 // ESR1 // a, b // 6q // 2099 /// BC1 // ESR1 // a\n"
            "12\tNM_2\t672\tNM_2 // PGR // b // 11q // 5241\n"
            "13\tNM_3\t675\tNM_3 // AR // c // Xq // 367 /// NM_4 // VIM // d // 10p // 7431\n",
            "gene_assignment",
        ),
        ("m.csv", "Gene Title,probe,LocusLink\nreceptor,11,2099\nother,12,5241\n", "LocusLink"),
        ("m.csv", f"id,id version,stable\n11,11.2,{ESR1}\n12,12.1,{PGR}\n", "stable"),
        ("m.csv", "ID,Gene Symbol,ORF\n11,x1,ESR1\n12,x2,PGR\n", "ORF"),
        ("m.csv", "11,NM_1,ESR1\n12,NM_2,PGR\n", "3"),
        (
            "merged.gtf",
            "".join(
                "6\tx\texon\t1\t9\t.\t+\t.\t"
                f'gene_id "MSTRG.{n}"; transcript_id "{n}"; gene_name "{g}";\n'
                for n, g in ((11, "ESR1"), (12, "PGR"))
            ),
            "gene_name",
        ),
        (
            "GSE1_family.soft",
            tsv(
                *("^SERIES~=~GSE1", "^PLATFORM~=~GPL8", "!platform_table_begin", "ID Symbol"),
                *(
                    "11 AR",
                    "!platform_table_end",
                    "^PLATFORM~=~GPL9",
                    "#ID~=~",
                    "!Platform_x~=~a,b",
                ),
                *("!platform_table_begin", "ID Symbol", "11 ESR1", "12 PGR", "!platform_table_end"),
                *("^SAMPLE~=~GSM1", "!sample_table_begin", "ID_REF VALUE", "11 7.5", "12 8.5"),
            ),
            "Symbol",
        ),
    ],
)
def test_a_maps_column_of_known_genes_is_found_and_named(read, write, name, text, column):
    series = GEO.replace("2099\t", "11\t").replace("20\t3\t4", "12\t3\t4\n13\t5\t6")
    cohort = read(series, gene_map=write(name, text))
    assert cohort.genes == ("ESR1", "PGR")
    assert f"genes read from column {column} of {name}" in cohort.notes


def test_a_map_without_known_genes_is_refused_unless_its_column_is_named(read, write):
    gene_map = write("m.csv", "probe,accession,locus\n1_at,NM_1,AT1G01010\n")
    with pytest.raises(InputError, match=r"\(accession, locus\) gives known genes; --map-column"):
        read("probe,A\n1_at,1\n", gene_map=gene_map)
    assert read("probe,A\n1_at,1\n", gene_map=gene_map, map_column="locus").genes == ("AT1G01010",)


def test_a_gene_on_several_contigs_has_the_length_of_its_longest_copy(read, write):
    gtf = write("g.gtf", GTF.replace("6\t", "6_alt\t").splitlines(True)[1] + GTF)
    assert read(HTSEQ, lengths=gtf).lengths.tolist() == [200, 1000]


def test_routine_notes_on_ids_take_one_line(read):
    (note,) = read("gene,A\nNDC80,1\nKNTC2,2\nU2,3\nESR1,4\n2099,5\n").notes
    assert all(name in note for name in ("KNTC2", "U2", "ESR1"))
