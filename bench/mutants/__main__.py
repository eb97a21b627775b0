"""Makes small mistakes in the core and in the examples, and reports how many stackrace finds.

Each mutant gets a cold `fuzz`, and with --gate its project's default gate. Look at each survivor.
If no target can show it, add it to equivalent.txt under its reason. Otherwise it is a gap.
"""

import argparse
import json
import queue
import random
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from fuzzers import BUILD, describe_machine
from mistakes import Mistake
from subjects import Workplace, install


@dataclass(frozen=True)
class Result:
    key: str
    compiles: bool = False
    found: bool = False
    cpu_seconds: float = 0
    cap: int = 0
    gate_is_red: bool | None = None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/mutants", description=__doc__)
    parser.add_argument(
        "--seed", type=int, default=random.randrange(1, 1 << 30), help="default: new"
    )
    parser.add_argument("--count", type=int, default=400, help="how many mistakes to draw")
    parser.add_argument("--keys", help="KEY,KEY,...: these mistakes, in place of a draw")
    parser.add_argument(
        "--seconds", type=int, default=60, help="the cap on each search, in CPU time"
    )
    parser.add_argument("--gate", action="store_true", help="run each mutant's gate too")
    parser.add_argument("--list", action="store_true", help="only show the mistakes")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--runs", type=Path, default=BUILD / "mutants.jsonl", help="the raw runs")
    parser.add_argument("--resume", action="store_true", help="keep the runs that --runs has")
    return parser.parse_args()


def read_keys(name: str) -> set[str]:
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return {key for line in lines if not line.startswith("#") for key in line.split()}


def measure(
    arguments: argparse.Namespace, mistakes: list[Mistake], workplaces: list[Workplace]
) -> dict[str, Result]:
    path: Path = arguments.runs
    lines = path.read_text().splitlines() if arguments.resume and path.exists() else []
    results = {row["key"]: Result(**row) for row in map(json.loads, lines)}
    path.write_text("".join(f"{line}\n" for line in lines))
    for key in () if arguments.keys else read_keys("gaps.txt"):
        results[key] = Result(key, compiles=True, cap=arguments.seconds)
    idle: queue.Queue[Workplace] = queue.Queue()
    for workplace in workplaces:
        idle.put(workplace)

    def try_one(mistake: Mistake) -> None:
        result = results.get(mistake.key, Result(mistake.key, compiles=True))
        searches = not result.found and result.cap < arguments.seconds
        gates = arguments.gate and result.gate_is_red is None
        if not result.compiles or not (searches or gates):
            return
        workplace = idle.get()
        try:
            with workplace.build(mistake) as mutant:
                result = replace(result, compiles=mutant is not None)
                if mutant is not None and searches:
                    run = mutant.search(arguments.seed + int(mistake.key, 16), arguments.seconds)
                    result = replace(
                        result, found=run.found, cpu_seconds=run.cpu_seconds, cap=arguments.seconds
                    )
                if mutant is not None and gates:
                    result = replace(result, gate_is_red=mutant.is_gate_red())
        finally:
            idle.put(workplace)
        results[mistake.key] = result
        with path.open("a") as file:
            file.write(json.dumps(asdict(result)) + "\n")

    with ThreadPoolExecutor(len(workplaces)) as pool:
        list(pool.map(try_one, mistakes))
    return results


def show(mistake: Mistake) -> None:
    print(f"{mistake.key} {mistake.path.name}:{mistake.line} {mistake.kind}")
    print(f"  - {mistake.before}\n  + {mistake.after}")


def report(mistakes: list[Mistake], results: dict[str, Result]) -> None:
    mutants = [(each, results[each.key]) for each in mistakes if results[each.key].compiles]
    for mistake, result in mutants:
        if not result.found:
            show(mistake)
    print(
        "\n| Mistake | Mutants | Found cold | Median CPU s | Gate is red |\n|---|--:|--:|--:|--:|"
    )
    for kind in [*sorted({mistake.kind for mistake, _ in mutants}), "all"]:
        rows = [result for mistake, result in mutants if kind in (mistake.kind, "all")]
        times = [row.cpu_seconds for row in rows if row.found]
        gates = [row.gate_is_red for row in rows if row.gate_is_red is not None]
        gate = f"{sum(gates)} ({sum(gates) / len(gates):.0%})" if gates else ""
        print(
            f"| {kind} | {len(rows)} | {len(times)} ({len(times) / len(rows):.1%}) "
            f"| {statistics.median(times or [0]):.1f} | {gate} |"
        )


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        install(prefix)
        workplaces = [Workplace(Path(scratch, str(job)), prefix) for job in range(arguments.jobs)]
        every = workplaces[0].list_mistakes()
        # By key, so that a change to other lines leaves a seed's draw nearly as it was.
        every.sort(key=lambda each: random.Random(f"{arguments.seed} {each.key}").random())
        drawn = every[: arguments.count]
        if arguments.keys:
            drawn = [each for each in every if each.key in arguments.keys.split(",")]
        equivalent = set() if arguments.keys else read_keys("equivalent.txt")
        mistakes = [each for each in drawn if each.key not in equivalent]
        print(
            f"Seed {arguments.seed} draws {len(drawn)} of {len(every)} mistakes, and "
            f"{len(drawn) - len(mistakes)} of those are labelled equivalent. {describe_machine()}.",
            flush=True,
        )
        if arguments.list:
            for mistake in mistakes:
                show(mistake)
        else:
            report(mistakes, measure(arguments, mistakes, workplaces))


main()
