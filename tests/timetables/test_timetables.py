import random
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

import msgspec
import pendulum
import pytest
from dateutil.relativedelta import MO, relativedelta

from airlane import timetables as t
from airlane.model.assets import AllOf, AnyOf, AssetSpec
from airlane.model.graph import Schedule
from airlane.model.planning import ManualRun, NextRuns, PlannedRun

NEW_YORK, BERLIN = "America/New_York", "Europe/Berlin"
ORDERS, REFUNDS = AssetSpec("orders", "orders"), AssetSpec("refunds", "refunds")


def at(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


def short(moment):
    return moment.strftime("%m-%dT%H:%M")


def stored(timetable):
    """As the scheduler gets it."""
    return t.load(msgspec.json.decode(msgspec.json.encode(t.to_spec(timetable)), type=Schedule))


def plan(timetable, earliest=None, latest=None, *, last=None, catchup=True, limit=4):
    question = NextRuns(last=last, earliest=at(earliest), latest=at(latest), catchup=catchup, limit=limit)
    return t.answer(stored(timetable) or timetable, question)


def dates(*args, **kwargs):
    return " ".join(short(run.start) for run in plan(*args, **kwargs))


@pytest.fixture
def now(monkeypatch):
    monkeypatch.setattr(t.base, "now", lambda: pendulum.datetime(2024, 5, 10, 14, 20))


@pytest.mark.parametrize(
    ("cron", "zone", "earliest", "expected"),
    [
        ("15 9 * * MON-FRI", "UTC", "2024-01-04T10:00", "01-05T09:15 01-08T09:15 01-09T09:15 01-10T09:15"),
        ("0 0 13 * 5", "UTC", "2024-02-08", "02-09T00:00 02-13T00:00 02-16T00:00 02-23T00:00"),
        ("0 0 L * *", "UTC", "2024-01-15", "01-31T00:00 02-29T00:00 03-31T00:00 04-30T00:00"),
        ("0 0 31 * *", "UTC", "2024-01-01", "01-31T00:00 03-31T00:00 05-31T00:00 07-31T00:00"),
        ("@quarterly", "UTC", "2024-01-01", "01-01T00:00 04-01T00:00 07-01T00:00 10-01T00:00"),
        ("0 0 1 1,2 * 0 2024", "UTC", "2023-06-01", "01-01T00:00 02-01T00:00"),
        ("30 2 * * *", NEW_YORK, "2024-03-09", "03-09T07:30 03-10T07:30 03-11T06:30 03-12T06:30"),
        ("15,45 2 * * *", NEW_YORK, "2024-03-10", "03-10T07:15 03-11T06:15 03-11T06:45 03-12T06:15"),
        ("30 1 * * *", NEW_YORK, "2024-11-02", "11-02T05:30 11-03T06:30 11-04T06:30 11-05T06:30"),
        ("0 * * * *", BERLIN, "2024-10-26T23:00", "10-26T23:00 10-27T00:00 10-27T01:00 10-27T02:00"),
        ("30 * * * *", BERLIN, "2024-03-30T23:00", "03-30T23:30 03-31T00:30 03-31T01:30 03-31T02:30"),
        ("0 6 * * *", timezone(timedelta(hours=2)), "2024-01-01", "01-01T04:00 01-02T04:00 01-03T04:00 01-04T04:00"),
        ("0 6 * * *", ZoneInfo(BERLIN), "2024-03-30", "03-30T05:00 03-31T04:00 04-01T04:00 04-02T04:00"),
    ],
)
def test_cron_ticks(cron, zone, earliest, expected):
    assert dates(t.CronTriggerTimetable(cron, timezone=zone), earliest) == expected


@pytest.mark.parametrize("seed", range(30))
def test_ticks_across_a_clock_change_are_one_series_from_wherever_it_is_entered(seed):
    pick = random.Random(seed).choice
    zone, change = pick(
        [
            (BERLIN, "2024-03-31T01:00"),
            (BERLIN, "2024-10-27T01:00"),
            ("Australia/Lord_Howe", "2024-10-05T15:30"),
            ("America/Santiago", "2024-04-07T03:00"),
        ]
    )
    cron = f"{pick(['0', '30', '*/20'])} {pick(['*', '2', '1-3', '23', '*/2'])} * * *"
    timetable, start = t.CronDataIntervalTimetable(cron, zone), at(change) - timedelta(days=3)
    runs = plan(timetable, start.isoformat(), (start + timedelta(days=4)).isoformat(), limit=1000)
    assert all(earlier.start < earlier.end == later.start for earlier, later in pairwise(runs))
    for minutes in range(-180, 180, 25):
        moment = at(change) + timedelta(minutes=minutes)
        assert t.answer(timetable, ManualRun(moment))[0].start == max(run.start for run in runs if run.end <= moment)


def test_manual_run_just_after_a_skipped_tick_has_a_whole_interval():
    (run,) = t.answer(t.CronDataIntervalTimetable("0 2 * * *", "Europe/Zurich"), ManualRun(at("2025-03-30T01:30")))
    assert (run.start, run.end) == (at("2025-03-29T01:00"), at("2025-03-30T01:00"))


@pytest.mark.parametrize(
    "timetable", [t.CronDataIntervalTimetable("@daily", "UTC"), t.DeltaDataIntervalTimetable(timedelta(days=1))]
)
def test_turning_data_intervals_on_does_not_repeat_a_logical_date(timetable):
    (last,) = plan(t.CronTriggerTimetable("@daily"), "2024-01-01", limit=1)
    assert dates(timetable, "2024-01-01", last=last, limit=2) == "01-02T00:00 01-03T00:00"


@pytest.mark.parametrize("kind", [t.CronTriggerTimetable, t.CronDataIntervalTimetable])
def test_an_earlier_run_does_not_move_the_start_date(kind):
    last = PlannedRun(*[at("2024-03-02")] * 3)
    assert dates(kind("@daily", "UTC"), "2024-03-10", last=last, limit=1) == "03-10T00:00"


def test_no_interval_starts_before_the_start_date():
    (run,) = plan(t.CronTriggerTimetable("@daily", interval=timedelta(hours=2)), "2024-01-01", limit=1)
    assert (run.start, run.run_after) == (at("2024-01-01T22:00"), at("2024-01-02"))


def test_several_crons_share_a_tick():
    timetable = t.MultipleCronTriggerTimetable("0 */12 * * *", "0 12,18 * * *", timezone="UTC")
    assert dates(timetable, "2024-01-01", "2024-01-01T23:00") == "01-01T00:00 01-01T12:00 01-01T18:00"


def test_events_out_of_order_or_repeated_each_give_one_run():
    timetable = t.EventsTimetable([at(f"2024-0{month}-05") for month in (4, 2, 1, 2)], presorted=True)
    assert dates(timetable, "2024-01-01") == "01-05T00:00 02-05T00:00 04-05T00:00"


def test_manual_run_restricted_to_events_takes_the_latest():
    timetable = stored(t.EventsTimetable([at("2024-01-05"), at("2024-02-05")], restrict_to_events=True))
    found = [t.answer(timetable, ManualRun(at(day)))[0].start for day in ("2023-01-01", "2024-01-20", "2025-01-01")]
    assert found == [at("2024-01-05"), at("2024-01-05"), at("2024-02-05")]


@pytest.mark.parametrize(
    ("timetable", "earliest", "expected"),
    [
        (t.CronTriggerTimetable("@daily"), "2024-01-01", "05-10T00:00"),
        (t.CronTriggerTimetable("@daily"), None, "05-11T00:00"),
        (t.CronTriggerTimetable("0 14 * * *"), None, "05-10T14:00"),
        (t.CronTriggerTimetable("@daily", run_immediately=True), None, "05-10T00:00"),
        (t.CronTriggerTimetable("0 14 * * *", run_immediately=timedelta(minutes=10)), None, "05-11T14:00"),
        (t.CronDataIntervalTimetable("@daily", "UTC"), "2024-01-01", "05-09T00:00"),
        (t.DeltaTriggerTimetable(timedelta(hours=1)), "2024-01-01", "05-10T14:20"),
        (t.DeltaDataIntervalTimetable(timedelta(hours=1)), "2024-01-01", "05-10T13:00"),
        (t.DeltaDataIntervalTimetable(relativedelta(months=1)), None, "04-10T14:20"),
        (t.EventsTimetable([at("2024-05-01"), at("2024-06-01")]), None, "06-01T00:00"),
        (t.OnceTimetable(), "2024-01-01", "01-01T00:00"),
        (t.ContinuousTimetable(), None, "05-10T14:20"),
        (t.NullTimetable(), "2024-01-01", ""),
    ],
)
def test_first_run_without_catchup(now, timetable, earliest, expected):
    assert dates(timetable, earliest, catchup=False, limit=1) == expected


def test_continuous_runs_never_share_a_logical_date(now):
    first, second = plan(t.ContinuousTimetable(), limit=2)
    assert second.start > first.start


def test_calendar_steps_survive_storing():
    timetable = t.DeltaTriggerTimetable(relativedelta(months=1, day=1, hour=0, weekday=MO(2)))
    assert dates(timetable, "2024-01-08T06:00", limit=3) == "01-08T06:00 02-12T00:00 03-11T00:00"


@pytest.mark.parametrize(
    ("value", "summary", "description"),
    [
        (None, None, "Never, external triggers only"),
        ("@daily", "0 0 * * *", "At 00:00"),
        ("0 0 13 * 5", "0 0 13 * 5", "At 00:00, on day 13 of the month (or) At 00:00, only on Friday"),
        ("@once", "@once", "Once, as soon as possible"),
        (timedelta(hours=2), "2:00:00", ""),
        (t.AssetTriggeredTimetable(ORDERS), "Asset", "Triggered by assets"),
        (
            t.AssetOrTimeSchedule(assets=ORDERS, timetable=t.CronTriggerTimetable("@daily")),
            "Asset or 0 0 * * *",
            "Triggered by assets or At 00:00",
        ),
    ],
)
def test_descriptions(settings, value, summary, description):
    spec = t.to_spec(t.from_schedule(value, "UTC", settings))
    assert (spec.summary, spec.description) == (summary, description)


@pytest.mark.parametrize("config", [{"scheduler.create_cron_data_intervals": True}])
def test_setting_chooses_data_intervals(settings):
    assert t.from_schedule("@daily", "UTC", settings) == t.CronDataIntervalTimetable("0 0 * * *", "UTC")
    assert t.from_schedule(timedelta(1), "UTC", settings) == t.DeltaTriggerTimetable(timedelta(1))


@pytest.mark.parametrize(
    ("build", "complaint"),
    [
        (lambda: "61 * * * *", "not a cron expression"),
        (lambda: "0 0 31 2 *", "never comes"),
        (lambda: timedelta(0), "must be positive"),
        (lambda: 5, "not a schedule"),
        (lambda: ["orders"], "only assets"),
        (lambda: t.CronTriggerTimetable("@daily", timezone="Mars/Olympus"), "not a time zone"),
        (lambda: t.CronPartitionTimetable("@daily", timezone="UTC"), "partitions"),
        (lambda: t.AssetTriggeredTimetable(AllOf((ORDERS, REFUNDS)), batch_asset_events=False), "batch_asset_events"),
        (lambda: t.AssetAndTimeSchedule(assets=ORDERS, timetable=t.AssetTriggeredTimetable(ORDERS)), "nested"),
    ],
)
def test_refusals(settings, build, complaint):
    with pytest.raises(t.AirflowTimetableInvalid, match=complaint):
        t.from_schedule(build(), "UTC", settings).validate()


def test_assets_are_stored_beside_a_built_in_clock():
    either, clock = AnyOf((ORDERS, REFUNDS)), t.CronTriggerTimetable("@daily")
    spec = t.to_spec(t.AssetAndTimeSchedule(assets=either, timetable=clock))
    assert (spec.assets, spec.needs_both, spec.batch_assets, t.load(spec)) == (either, True, True, clock)


class Weekdays(t.CronTriggerTimetable):
    def _get_next(self, current):
        tick = super()._get_next(current)
        return self._get_next(tick) if tick.weekday() > 4 else tick

    def generate_run_id(self, *, run_after, **_):
        return run_after.format("dddd")


def test_subclass_is_left_to_a_sandbox_and_changes_the_runs():
    spec = t.to_spec(Weekdays("@daily", timezone="UTC"))
    assert t.load(spec) is None
    runs = plan(Weekdays.deserialize(spec.data), "2024-01-04", limit=3)
    assert [run.run_id for run in runs] == ["Thursday", "Friday", "Monday"]


def test_fault_is_raised_by_every_question_that_reaches_it():
    class Faulty(t.Timetable):
        def next_dagrun_info(self, *, last_automated_data_interval, restriction):
            if last_automated_data_interval:
                raise RuntimeError("no next run")
            return t.DagRunInfo.exact(restriction.earliest)

    (first,) = plan(Faulty(), "2024-01-01", limit=1)
    for question in ({"last": first, "limit": 1}, {"limit": 2}):
        with pytest.raises(RuntimeError, match="no next run"):
            plan(Faulty(), "2024-01-01", **question)
