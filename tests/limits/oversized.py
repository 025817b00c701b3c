"""Gives the components' code what is past each limit, with little memory to spare, and prints what it says."""

import json
import resource
import sys
import zipfile
from pathlib import Path

import msgspec
import psutil

from airlane.config import Settings, text_files
from airlane.config.folder import Folder
from airlane.model.errors import Invalid
from airlane.model.graph import Combined, GroupNode, ParamSpec
from airlane.processor.discovery import Finder
from airlane.processor.vetting import vet
from airlane.sandbox import wire
from tests.engine.test_against_reference import Engine
from tests.graphs import node, topology
from tests.processor.graphs import graph

SPARE_BYTES = 200 * 2**20


def cap_memory(spare):
    limit = psutil.Process().memory_info().data + spare
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def huge_file(home):
    with (path := home / "huge.py").open("wb") as file:
        file.truncate(2**30)
    return path


def zip_bomb(home):
    with zipfile.ZipFile(home / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("dag.py", bytes(33 * 2**20))
    return home / "bomb.zip"


def source(path):
    return Finder(Settings.load({"AIRFLOW_HOME": str(path.parent)}), Folder(path.parent)).source(path.name)


def refusal(*graphs):
    return vet([it if isinstance(it, bytes) else msgspec.json.encode(it) for it in graphs], "", [])[1][0]


def nested(depth):
    return graph("dag", params={"n": ParamSpec(msgspec.Raw(b"[" * depth + b"]" * depth))})


def groups(depth):
    return graph(
        "dag", groups=tuple(GroupNode(group_id=f"g{n + 1}", parent=(n and f"g{n}") or None) for n in range(depth))
    )


def mapped(length):
    engine = Engine(topology(node("a", length=length)), effort=100)
    engine.advance()
    return f"{engine.rows[0].state}: {engine.rows[0].reason}"


def blocks(count):
    """Each setup follows the last one's teardown."""
    for n in range(count):
        yield node(f"s{n}", *[f"t{n - 1}"] * bool(n), is_setup=True)
        yield node(f"w{n}", f"s{n}")
        yield node(f"t{n}", f"s{n}", f"w{n}", is_teardown=True)


def setups_of_one_task(count):
    setups = [node(f"s{n}", is_setup=True) for n in range(count)]
    after = [node(f"w{n}", "hub") for n in range(count)]
    return graph("dag", *setups, node("hub", *(it.task_id for it in setups)), *after)


CASES = {
    "file": lambda home: source(huge_file(home)),
    "archive": lambda home: source(zip_bomb(home)),
    "import": lambda home: text_files.read_text(huge_file(home)),
    "dags": lambda _: refusal(*[b"{}"] * 10_001),
    "tasks": lambda _: refusal(graph("dag", *[node("a")] * 100_001)),
    "graph": lambda _: refusal(bytes(64 * 2**20 + 1)),
    "nested": lambda _: refusal(nested(129)),
    "bottomless": lambda _: refusal(nested(10**6)),
    "groups": lambda _: refusal(groups(65)),
    "setups": lambda _: refusal(setups_of_one_task(5000)),
    "blocks": lambda _: sum(map(len, topology(*blocks(5000)).setup_scopes.values())),
    "mapping": lambda _: mapped(250_001),
    "product": lambda _: mapped(Combined("product", (1024,) * 6)),
    "message": lambda _: wire.Frames((256 * 2**20 + 1).to_bytes(4)).take(),
    "longest chain": lambda _: topology(node("0"), *(node(str(n + 1), str(n)) for n in range(59_999))).priorities["0"],
}

if __name__ == "__main__":
    cap_memory(SPARE_BYTES)
    said = {}
    for name, case in CASES.items():
        try:
            said[name] = case(Path(sys.argv[1]))
        except Invalid as error:
            said[name] = str(error)
    print(json.dumps(said))
