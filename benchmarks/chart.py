"""Draw the leads over Airflow: `python -m benchmarks.chart OUTPUT... > docs/leads.svg`.

Each OUTPUT is what one run of the acceptance suites' `benchmark.py --peer` printed.
"""

import json
import re
import statistics
import sys
from pathlib import Path

TITLES = {
    "fan_out_tasks_per_s": "Fan-out",
    "chain_ms_per_task": "Chain",
    "runs_per_s": "Short runs",
    "trigger_to_result_ms": "Trigger to result",
    "bash_tasks_per_s": "Bash",
    "parse_files_per_s": "Parsing",
    "rest_page_ms": "REST page",
    "idle_cpu_percent": "Idle CPU",
    "cli_dags_list_ms": "dags list",
    "cold_start_s": "Cold start",
    "idle_memory_mb": "Idle memory",
}
WIDTH, LEFT, RIGHT, TOP, ROW = 720, 190, 30, 44, 26
BAR, INK = "#7fb2e5", "#1f2933"


def elements(leads, goals):
    step = (WIDTH - LEFT - RIGHT) / max(*goals.values(), *map(max, leads.values()))
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    yield '<text x="12" y="24">Times better than tuned Airflow. Bar: the median. Dots: each run. Line: the goal.</text>'
    for row, (name, title) in enumerate(TITLES.items()):
        top, median = TOP + row * ROW, statistics.median(leads[name])
        yield f'<text x="12" y="{top + 14}">{title}</text>'
        yield f'<text x="{LEFT - 10}" y="{top + 14}" text-anchor="end" font-weight="bold">{median:.1f}x</text>'
        yield f'<rect x="{LEFT}" y="{top}" width="{median * step:.0f}" height="18" fill="{BAR}"/>'
        yield f'<rect x="{LEFT + goals[name] * step - 1:.0f}" y="{top - 2}" width="2" height="22" fill="#c2410c"/>'
        yield from (f'<circle cx="{LEFT + lead * step:.0f}" cy="{top + 9}" r="2.5"/>' for lead in leads[name])


def main():
    outputs = [Path(name).read_text() for name in sys.argv[1:]] or sys.exit(__doc__)
    runs = [json.loads(output.splitlines()[-1])["lead"] for output in outputs]
    goals = {name: int(goal) for name, goal in re.findall(r"(\w+) .* goal (\d+)x", outputs[0])}
    size = f"0 0 {WIDTH} {TOP + ROW * len(TITLES) + 6}"
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{size}" fill="{INK}" style="font: 13px sans-serif">')
    print(*elements({name: [run[name] for run in runs] for name in TITLES}, goals), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
