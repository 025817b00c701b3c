"""`db clean` and `rotate-fernet-key`."""

from collections import Counter

from airlane.cli import lookup, progress
from airlane.cli.output import confirm, plural, say, show
from airlane.cli.session import Session
from airlane.operations import housekeeping


def clean(
    session: Session,
    before: str,
    tables: tuple[str, ...] | None,
    dag_ids: tuple[str, ...] | None,
    exclude_dag_ids: tuple[str, ...] | None,
    batch_size: int | None,
    dry_run: bool,
    yes: bool,
) -> None:
    moment = lookup.moment(session.settings, before)
    confirm(f"Delete the history from before {moment} for good, with no archive?", yes or dry_run)
    batches = housekeeping.clean(
        session.store,
        moment,
        tables=tables,
        dag_ids=dag_ids,
        exclude_dag_ids=exclude_dag_ids,
        batch_size=batch_size,
        dry_run=dry_run,
        scope=session.scope,
    )
    totals: Counter[str] = Counter()
    with progress.bar() as bar:
        line = bar.add_task("", total=None)
        for table, rows in batches:
            totals[table] += rows
            bar.update(line, description=table, advance=rows)
    show({"table": table, "rows": rows} for table, rows in totals.items())
    say(f"{'Would delete' if dry_run else 'Deleted'} {plural(totals.total(), 'row')}")


def rotate_fernet_key(session: Session) -> None:
    counts = housekeeping.rotate_fernet_key(session.store, session.scope)
    say(f"Encrypted {plural(sum(counts.values()), 'row')} again with the first key of [core] fernet_key")
