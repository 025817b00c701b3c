"""Throughput on MySQL beside PostgreSQL's, both durable."""

import statistics

from benchmarks.harness import Figure, deployment, scaled, timed_run
from benchmarks.workloads import add
from tests.mysql import Mysql

ROUNDS = 5


def measure(size):
    with deployment() as postgres, deployment(server=Mysql) as mysql:
        sites = (postgres.start(), mysql.start())
        for shape, count in (("chain", 100), ("fan_out", 1000)):
            dags = [(site, add(site, shape, scaled(count, size))) for site in sites]
            rounds = [[timed_run(*dag)[1] for dag in dags] for _ in range(ROUNDS)]  # in turns, to be slowed alike
            on_postgres, on_mysql = map(statistics.median, zip(*rounds, strict=True))
            yield Figure(f"Throughput of {shape}, of PostgreSQL's", 100 * on_postgres / on_mysql, "%", at_least=50)
