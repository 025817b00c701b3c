"""Create the runs that a DAG's schedule calls for, and start those that there is room for."""

import secrets
from collections import Counter
from datetime import timedelta

from airlane import metrics
from airlane.engine.limits import run_limit
from airlane.model.assets import AssetEvent
from airlane.model.graph import DagGraph
from airlane.model.runs import Run
from airlane.model.states import RunType
from airlane.operations import assets, new_runs
from airlane.scheduler import deadlines
from airlane.scheduler.desk import OwnedDag
from airlane.scheduler.loading import Loader
from airlane.scheduler.planning import Planner
from airlane.store import dags, scheduling
from airlane.store.scheduling import OpenBackfill

PER_TURN = 16  # DAGs reviewed
PER_REVIEW = 32  # runs created, and runs started; what is left goes to the back of the line
LEAST_GAP = timedelta(seconds=1)  # or @continuous could spin, as could a cycle of assets whose tasks do nothing


class Reviewer:
    def __init__(self, loader: Loader, planner: Planner) -> None:
        self.desk, self.loader, self.planner = loader.desk, loader, planner

    def review_some(self) -> None:
        """A bounded number, going round the teams, so that one team's thousands of runs delay nobody's tasks."""
        desk = self.desk
        chosen: dict[OwnedDag, None] = {}
        while desk.to_review and len(chosen) < PER_TURN:
            desk.reviews.charge(team := desk.reviews.next(desk.to_review))
            chosen[dag := next(iter(desk.to_review[team]))] = None
            del desk.to_review[team][dag]
            if not desk.to_review[team]:
                del desk.to_review[team]
        owned = {dag.row.dag_id: dag for dag in chosen if desk.dags.get(dag.row.dag_id) is dag}
        queued = scheduling.count_queued(desk.tx, list(owned))
        unsure = [
            dag_id
            for dag_id, dag in owned.items()
            if dag.may_have_backfills or any(queued[dag_id]) or any(it.run.backfill_id for it in dag.runs.values())
        ]
        backfills = scheduling.open_backfills(desk.tx, unsure) if unsure else []
        starting = []
        for dag_id, dag in owned.items():
            with desk.about(dag_id):
                starting += self._review(dag, queued[dag_id], [it for it in backfills if it.dag_id == dag_id])
        self.loader.start(starting)

    def _review(self, dag: OwnedDag, queued: Counter[int | None], backfills: list[OpenBackfill]) -> list[Run]:
        """Return the runs to start."""
        desk, dag_id = self.desk, dag.row.dag_id
        graph = dags.topology(desk.tx, dag.row.version_id).graph
        running = Counter(run.run.backfill_id for run in dag.runs.values())
        backfills = self._still_open(backfills, queued + running)
        dag.may_have_backfills = bool(backfills)
        apart = [backfill.id for backfill in backfills]  # each has a limit of its own

        free = 0 if dag.is_held else run_limit(graph) - sum(n for key, n in running.items() if key not in apart)
        waiting = sum(n for key, n in queued.items() if key not in apart)
        room = free if desk.settings.get_bool("scheduler", "use_job_schedule") else 0
        waiting += self._create_scheduled(dag, graph, room - waiting)
        waiting += self._create_for_assets(dag, graph, room - waiting)
        self.planner.publish(dag)
        if graph.deadlines:
            deadlines.watch(desk, self.loader.tasks.callbacks, dag, graph)

        starting = []
        if (most := min(free, waiting, PER_REVIEW)) > 0:
            starting = scheduling.due_runs(desk.tx, dag_id, apart, desk.now, most)
            self._come_back(dag, len(starting), most)
        for backfill in backfills:
            most = min(backfill.max_active_runs - running[backfill.id], queued[backfill.id], PER_REVIEW)
            if most > 0 and not (backfill.is_paused or dag.is_held):
                starting += (due := scheduling.due_in_backfill(desk.tx, dag_id, backfill, desk.now, most))
                self._come_back(dag, len(due), most)
        return starting

    def _come_back(self, dag: OwnedDag, started: int, wanted: int) -> None:
        if started == PER_REVIEW:
            self.desk.review(dag)
        elif started < wanted:
            self.desk.timers.advance(dag, scheduling.next_due(self.desk.tx, dag.row.dag_id, self.desk.now))

    def _still_open(self, backfills: list[OpenBackfill], unfinished: Counter[int | None]) -> list[OpenBackfill]:
        for backfill in backfills:
            if not unfinished[backfill.id]:
                scheduling.complete_backfill(self.desk.tx, backfill.id, self.desk.now)
        return [backfill for backfill in backfills if unfinished[backfill.id]]

    def _create_scheduled(self, dag: OwnedDag, graph: DagGraph, room: int) -> int:
        desk, created = self.desk, 0
        goes_stale = not (graph.catchup and graph.schedule.periodic)  # a later run may take a held one's place
        for _ in range(PER_REVIEW):
            if (plan := self.planner.next_run(dag, graph)) is None:
                return created
            due = plan.run_after
            if dag.last_run and not graph.schedule.periodic:
                due = max(due, dag.last_run.run_after + LEAST_GAP)
            if due > desk.now:
                desk.timers.advance(dag, due)
                dag.was_held_back |= due > plan.run_after
                return created
            events = self._events(dag, graph) if graph.schedule.needs_both else []
            if created >= room or (graph.schedule.needs_both and not events):
                dag.was_held_back = goes_stale
                return created
            dag.is_planned = False
            if dag.was_held_back:
                dag.was_held_back = False
                continue
            dag.last_run = plan
            run = Run(
                dag_id=graph.dag_id,
                run_id=plan.run_id or f"scheduled__{plan.run_after.isoformat()}",
                run_type=RunType.SCHEDULED,
                version_id=dag.row.version_id,
                run_after=plan.run_after,
                logical_date=plan.start,
                data_interval_start=plan.start,
                data_interval_end=plan.end,
            )
            created += self._add(run, events)  # a run by hand or a backfill may have taken its date
        desk.review(dag)
        return created

    def _create_for_assets(self, dag: OwnedDag, graph: DagGraph, room: int) -> int:
        if dag.passed_on_at and (due := dag.passed_on_at + LEAST_GAP) > self.desk.now:
            self.desk.timers.advance(dag, due)
            return 0
        created = 0
        while (
            created < min(room, PER_REVIEW) and not graph.schedule.needs_both and (events := self._events(dag, graph))
        ):
            latest = min(max(event.timestamp for event in events), self.desk.now)
            run = Run(
                dag_id=graph.dag_id,
                run_id=f"asset_triggered__{latest.isoformat()}_{secrets.token_hex(4)}",
                run_type=RunType.ASSET_TRIGGERED,
                version_id=dag.row.version_id,
                run_after=latest,
                triggered_by="asset",
            )
            created += self._add(run, events)
            metrics.count("asset.triggered_dagruns", dag.row.team)
        return created

    def _events(self, dag: OwnedDag, graph: DagGraph) -> list[AssetEvent]:
        if dag.row.is_stale or graph.schedule.assets is None:
            return []
        return assets.ready_events(self.desk.tx, graph.dag_id, graph.schedule)

    def _add(self, run: Run, events: list[AssetEvent]) -> bool:
        dag = self.desk.dags[run.dag_id]
        if not new_runs.add(self.desk.tx, dag.row.bring_up_to_date(run)):
            return False
        dag.next_deadline = None
        if events:
            assets.consume(self.desk.tx, run, events)
        return True
