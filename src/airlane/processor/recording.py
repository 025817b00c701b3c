"""Decide what a batch of parse results changes, and store it in one transaction."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from airlane.model.hooks import Hook
from airlane.model.inbox import DagChanged
from airlane.model.jobs import DagFile
from airlane.model.scope import GLOBAL
from airlane.operations import announcing
from airlane.processor.vetting import Vetted
from airlane.store import asset_events, asset_references, bundle_owners, dags, inbox, parsing, resources
from airlane.store.parsing import Definition, Failure, Place, Stored
from airlane.store.transaction import Transaction, in_parts

MAX_ERROR_LENGTH = 50_000


class Finding(NamedTuple):
    """What a file defines now. One that is gone defines nothing and has no errors."""

    team: str
    file: DagFile
    dags: Sequence[Vetted] = ()
    errors: Sequence[str] = ()
    source: str = ""
    seconds: float = 0
    heard: Sequence[Hook] = ()
    is_unchanged: bool = False  # in all but its bundle's version

    @property
    def place(self) -> Place:
        return self.file.bundle, self.file.path


class Recorded(NamedTuple):
    unsettled: set[Place]  # files whose errors or warnings may end though the file does not change
    contested: dict[Place, set[str]]  # files that wanted ids which are taken
    retired: set[str]


def record(tx: Transaction, findings: Sequence[Finding]) -> Recorded:
    inbox.post(tx, *map(DagChanged, parsing.carry_over(tx, [it.file for it in findings if it.is_unchanged])))
    findings = [it for it in findings if not it.is_unchanged]
    places = [finding.place for finding in findings]
    wanted = {it.graph.dag_id for finding in findings for it in finding.dags}
    stored = {it.dag_id: it for it in parsing.stored(tx, places, wanted)}
    dropped, broken = _no_longer_defined(findings, stored)

    definitions: dict[str, Definition] = {}
    failures: dict[Place, Failure] = {}
    contested: dict[Place, set[str]] = defaultdict(set)
    for finding in findings:
        errors = list(finding.errors)
        for graph, digest in finding.dags:
            before = stored.get(graph.dag_id)
            if holder := _holder(finding, definitions.get(graph.dag_id), before, dropped):
                errors.append(f"The DAG id {graph.dag_id!r} is taken by {holder}: give this DAG another id")
                contested[finding.place].add(graph.dag_id)
            else:
                origin = finding.team, finding.file, finding.source, finding.seconds
                definitions[graph.dag_id] = Definition(graph, digest, *origin, before)
                announcing.dag_parsed(tx, finding.team, graph)
        if errors:
            failures[finding.place] = Failure(finding.team, _shortened("\n\n".join(errors)))
            announcing.import_failed(tx, finding.team, finding.heard, finding.file, failures[finding.place].text)

    retired = dropped - definitions.keys()
    parsing.save(tx, list(definitions.values()))
    parsing.mark_broken(tx, broken)
    parsing.set_errors(tx, places, failures)
    _retire(tx, retired)
    renewed = [it for it in definitions.values() if it.is_new_version or (it.before and it.before.is_stale)]
    if renewed:
        known = [it.graph.dag_id for it in renewed if it.before]
        asset_references.replace(tx, [(it.team, it.graph) for it in renewed], known)
    warnings = _warnings(tx, definitions)
    parsing.set_warnings(tx, [dag_id for dag_id, it in definitions.items() if it.before], warnings)
    inbox.post(tx, *map(DagChanged, broken | {dag_id for dag_id, it in definitions.items() if _is_news(tx, it)}))
    warned = {(definitions[dag_id].file.bundle, definitions[dag_id].file.path) for dag_id, _ in warnings}
    return Recorded(warned | failures.keys(), contested, retired)


def sync_bundles(tx: Transaction, teams: Mapping[str, str]) -> None:
    """Store the configured bundles and their owners. The DAGs of any other bundle go stale."""
    bundle_owners.set_bundles(tx, teams)
    _retire(tx, set(bundle_owners.without_bundle(tx, teams)))
    for dag_id in bundle_owners.follow_bundles(tx):
        moved = dags.get(tx, dag_id)
        asset_events.delete_waiting(tx, dag_id, None, None)  # they were let through for its last owner
        asset_references.replace(tx, [(moved.team, dags.topology(tx, moved.version_id).graph)], [dag_id])
        inbox.post(tx, DagChanged(dag_id))


def _no_longer_defined(findings: Sequence[Finding], stored: Mapping[str, Stored]) -> tuple[set[str], set[str]]:
    """The DAGs that their files have dropped, and those that an error now hides, which may well still be there."""
    found = {finding.place: (finding, {it.graph.dag_id for it in finding.dags}) for finding in findings}
    dropped, broken = set(), set()
    for dag_id, it in stored.items():
        if not it.is_stale and it.place in found and dag_id not in found[it.place][1]:
            if not found[it.place][0].errors:
                dropped.add(dag_id)
            elif not it.has_import_errors:
                broken.add(dag_id)
    return dropped, broken


def _holder(finding: Finding, rival: Definition | None, before: Stored | None, dropped: set[str]) -> str | None:
    """Who keeps this file from having the id. An id that was ever another team's stays so: its logs go with it."""
    if rival:
        team, place = rival.team, (rival.file.bundle, rival.file.path)
    elif before:
        team, place = before.team, before.place
        if team == finding.team and (place == finding.place or before.is_stale or before.dag_id in dropped):
            return None
    else:
        return None
    return f"{place[1]} in the bundle {place[0]!r}" if team in (finding.team, GLOBAL) else "another team"


def _is_news(tx: Transaction, it: Definition) -> bool:
    """Whether the scheduler must look at the DAG again."""
    before = it.before
    if before is None or it.is_new_version:
        return True
    if (before.bundle_version, bool(before.pins_runs)) != (it.file.version, parsing.pins_runs(tx, it)):
        return True
    return before.is_stale or before.has_import_errors or before.fileloc != f"{it.file.root}/{it.file.path}"


def _retire(tx: Transaction, dag_ids: set[str]) -> None:
    for some in in_parts(dag_ids):
        parsing.retire(tx, some)
        parsing.set_warnings(tx, some, {})
        asset_references.release(tx, some)
        inbox.post(tx, *map(DagChanged, some))


def _warnings(tx: Transaction, definitions: Mapping[str, Definition]) -> dict[tuple[str, str], str]:
    owners = resources.owners(tx, resources.Pool) if definitions else {}
    warnings = {}
    for dag_id, it in definitions.items():
        if missing := {task.pool for task in it.graph.tasks if owners.get(task.pool) not in (it.team, GLOBAL)}:
            warnings[dag_id, "non-existent pool"] = f"Dag '{dag_id}' references non-existent pools: {sorted(missing)}"
    return warnings


def _shortened(text: str) -> str:
    """A traceback's start and its end say the most."""
    half = MAX_ERROR_LENGTH // 2
    return (text if len(text) <= MAX_ERROR_LENGTH else f"{text[:half]}\n...\n{text[-half:]}").replace("\0", "\\0")
