"""How many times each of many files is parsed, and in how many transactions they are stored."""

import asyncio
from types import SimpleNamespace

import pytest

from airlane.bundles.kinds import open_bundle
from airlane.config.bundles import bundles
from airlane.model.jobs import DagFile, Parsed
from airlane.processor import writing
from airlane.processor.parsing import RUSH, Parser
from airlane.processor.tracking import Reading, Tracker


@pytest.mark.parametrize("is_restart", [False, True])
def test_only_files_that_the_database_lacks_are_rushed(settings, is_restart):
    bundle = open_bundle(settings, bundles(settings)[0])
    bundle.folder.root.mkdir(parents=True, exist_ok=True)
    names = {f"{number}.py" for number in range(2 * RUSH)}
    for name in names:
        (bundle.folder.root / name).write_text("from airflow import DAG")
    watched = []

    def start(job, caller, *, on_result, timeout):
        watched.append(job.watch)
        asyncio.get_running_loop().call_soon(on_result, Parsed(depends_on=()))

    async def parse():
        parser = Parser(settings, SimpleNamespace(start=start))
        await Tracker(settings, bundle, names.copy() if is_restart else set(), parser.parse, lambda _: None).scan()
        await parser.idle.wait()

    asyncio.run(parse())
    assert (len(watched), all(watched)) == (len(names), is_restart)


@pytest.mark.parametrize(("is_more_coming", "batches"), [(False, 11), (True, 3)])
def test_readings_are_gathered_longer_while_many_are_to_come(settings, monkeypatch, is_more_coming, batches):
    readings = [Reading("", DagFile("b", "/", f"{number}.py"), Parsed()) for number in range(11)]
    sizes = []

    async def write():
        writer = writing.Writer(SimpleNamespace(settings=settings), None, lambda: is_more_coming)
        writer._write = lambda batch: sizes.append(len(batch)) or []

        async def one_arrives(_):
            if not readings:
                raise EOFError
            writer.add(readings.pop())

        monkeypatch.setattr(asyncio, "sleep", one_arrives)
        await one_arrives(0)
        with pytest.raises(EOFError):
            await writer.run()

    asyncio.run(write())
    assert (len(sizes), sum(sizes)) == (batches, 11)
