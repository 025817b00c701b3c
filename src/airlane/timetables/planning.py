"""Put the scheduler's questions to a timetable."""

from collections.abc import Iterator
from itertools import islice

from airlane.model.planning import ManualRun, NextRuns, PlannedRun
from airlane.model.states import RunType
from airlane.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable, in_utc, plain


def answer(timetable: Timetable, question: NextRuns | ManualRun) -> tuple[PlannedRun, ...]:
    if isinstance(question, ManualRun):
        run_after = in_utc(question.run_after)
        info = DagRunInfo(run_after, timetable.infer_manual_data_interval(run_after=run_after))
        return (_planned(timetable, info, RunType.MANUAL),)
    return tuple(islice(_following(timetable, question), question.limit))


def _following(timetable: Timetable, question: NextRuns) -> Iterator[PlannedRun]:
    earliest, latest = (in_utc(bound) if bound else None for bound in (question.earliest, question.latest))
    restriction = TimeRestriction(earliest, latest, question.catchup)
    last = question.last
    while True:
        before = (
            DagRunInfo(in_utc(last.run_after), DataInterval(in_utc(last.start), in_utc(last.end))) if last else None
        )
        info = timetable.next_dagrun_info_v2(last_dagrun_info=before, restriction=restriction)
        if info is None or (before and before[:2] == info[:2]):
            return
        yield (last := _planned(timetable, info, RunType.SCHEDULED))


def _planned(timetable: Timetable, info: DagRunInfo, run_type: RunType) -> PlannedRun:
    start, end = info.data_interval or DataInterval.exact(info.run_after)
    run_id = None
    if type(timetable).generate_run_id is not Timetable.generate_run_id:
        run_id = timetable.generate_run_id(
            run_type=run_type, run_after=info.run_after, data_interval=info.data_interval
        )
    return PlannedRun(plain(info.run_after), plain(start), plain(end), run_id)
