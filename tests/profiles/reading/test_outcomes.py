import pytest

from oncodrift.errors import InputError

DAY = 12 / 365.25


@pytest.fixture
def outcomes(described):
    """The months and event of each row, where the sheet's samples are S0, S1 and so on."""

    def outcomes(header, *rows, **options):
        sheet = f"sample,{header}\n" + "".join(f"S{i},{row}\n" for i, row in enumerate(rows))
        cohort = described(sheet, ",".join(f"S{i}" for i in range(len(rows))), **options)
        outcomes.notes = "\n".join(cohort.notes)
        return [(s.time and pytest.approx(s.time), s.event) for s in cohort.samples]

    return outcomes


@pytest.mark.parametrize("heading", ["censorship", "Censored", "os_cens", "CNSR", "is alive"])
@pytest.mark.parametrize(("event", "other"), [("0", "1"), ("no", "yes"), ("FALSE", "TRUE")])
def test_a_heading_that_says_censored_needs_the_events_value(outcomes, heading, event, other):
    sheet = f"time,{heading}", f"5,{event}", f"9,{other}"
    with pytest.raises(InputError, match="--event-value"):
        outcomes(*sheet, event_column=heading)
    assert outcomes(*sheet, event_column=heading, event_value=event) == [(5, True), (9, False)]
    assert f"event is {event} in column {heading}" in outcomes.notes


def test_words_mean_the_same_under_any_heading(outcomes):
    found = outcomes("time,censor", "5,Dead", "9,censored", "7,1:Alive", event_column="censor")
    assert found == [(5, True), (9, False), (7, False)]


@pytest.mark.parametrize(
    ("value", "cells"),
    [
        (2, ["2", "1", "2.0"]),
        ("relapse, Died of disease", ["Relapse", "remission", "died of disease"]),
        ("deceased", ["1:DECEASED", "0:LIVING", "Deceased"]),
        ("1", ["True", "False", "1"]),
    ],
)
def test_the_user_may_name_any_value_as_the_event(outcomes, value, cells):
    rows = [f"5,{cell}" for cell in [*cells, "Not Reported"]]
    found = outcomes("time,event", *rows, event_value=value)
    assert [event for _, event in found] == [True, False, True, None]


def test_an_events_value_that_never_occurs_is_refused(outcomes):
    with pytest.raises(InputError, match=r"never holds the --event-value Daed, only Alive, Dead"):
        outcomes("time,event", "5,Dead", "9,Alive", event_value="Daed")


def test_an_event_that_marks_the_living_by_another_column_is_refused(outcomes):
    sheet = "time,overall_survival,cause", "5,0,Died of Disease", "9,1,Living"
    with pytest.raises(InputError, match=r"are the living; --event-value"):
        outcomes(*sheet, event_column="overall_survival")


def test_a_relapse_is_not_paired_with_the_time_of_death_unasked(outcomes):
    with pytest.raises(InputError, match=r"different outcomes; give --time-column"):
        outcomes("os_months,dfs_months,dfs_status", "9,5,1", event_column="dfs_status")


@pytest.mark.parametrize(
    ("heading", "months"),
    [
        ("os_yrs", 24),
        ("OS (y)", 24),
        ("FollowUpYears", 24),
        ("fu_wks", 14 * DAY),
        ("OS.d", 2 * DAY),
        ("5-year survival (days)", 2 * DAY),
        ("os_mo", 2),
        ("OS.time", 2),
    ],
)
def test_a_heading_states_the_unit_unless_the_option_does(outcomes, heading, months):
    sheet = f"{heading},event", "2,1"
    assert outcomes(*sheet, time_column=heading) == [(months, True)]
    assert outcomes(*sheet, time_column=heading, time_unit="years") == [(24, True)]
    assert "in years: 2 to 2 years (24 to 24 months)" in outcomes.notes


@pytest.mark.parametrize("heading", ["time", "OS.time"])
@pytest.mark.parametrize(("step", "unit"), [(75, "days"), (0.45, "years")])
def test_an_unstated_unit_that_the_times_make_doubtful_is_refused(outcomes, heading, step, unit):
    sheet = f"{heading},event", *(f"{step * i},1" for i in range(1, 13))
    with pytest.raises(InputError, match=f"more like {unit} than months; give --time-unit"):
        outcomes(*sheet, time_column=heading)
    assert outcomes(*sheet, time_column=heading, time_unit="months")[0] == (step, True)


@pytest.mark.parametrize(
    "names",
    [
        ("vital_status", "days_to_death", "days_to_last_follow_up"),
        ("vital_status", "death_days_to", "last_contact_days_to"),
        (
            "demographic.vital_status",
            "demographic.days_to_death",
            "diagnoses.days_to_last_followup",
        ),
    ],
)
@pytest.mark.parametrize("stated", [(), (1,), (2,), (1, 2), (2, 1)])
def test_tcgas_two_columns_of_days_are_one_time(outcomes, names, stated):
    rows = "Dead,400,100", "Alive,'--,900", "Dead,30,NA", "Not Reported,'--,'--"
    found = outcomes(",".join(names), *rows, time_column=",".join(names[i] for i in stated) or None)
    assert found == [(400 * DAY, True), (900 * DAY, False), (30 * DAY, True), (None, None)]


def test_a_point_among_whole_days_may_mark_thousands(outcomes):
    sheet = "os_days,event", "399,1", "1.071,0"
    with pytest.raises(InputError, match="decimals or thousands"):
        outcomes(*sheet)
    assert outcomes(*sheet, decimal="comma")[1] == (1071 * DAY, False)


def test_any_two_columns_of_times_can_be_named(outcomes):
    sheet = "seen,relapsed,event", "30,,0", "50,20,1", ",10,1", "40,,0"
    for names in "seen,relapsed", "relapsed, seen":
        assert outcomes(*sheet, time_column=names) == [(30, 0), (20, 1), (10, 1), (40, 0)]
    with pytest.raises(InputError, match=r"no sample without an event has a time.*FIRST,SECOND"):
        outcomes(*sheet, time_column="relapsed")


def test_the_day_of_death_is_not_that_of_a_relapse(outcomes):
    found = outcomes(
        "relapse,days_to_death,days_to_last_follow_up",
        "1,400,100",
        event_column="relapse",
        time_column="days_to_last_follow_up",
    )
    assert found == [(100 * DAY, True)]


def test_an_outcome_that_nobody_asked_for_stops_nothing(outcomes):
    found = outcomes("vital_status,days_to_death,days_to_last_follow_up", "Lost,,9")
    assert found == [(None, None)]
    assert "no outcomes: the event of S0" in outcomes.notes


def test_rows_of_one_case_must_agree_on_its_outcome(described):
    with pytest.raises(InputError, match="B, whose rows differ in column time"):
        described("sample_id,time,event\nB,5,1\nB,9,1\n")
