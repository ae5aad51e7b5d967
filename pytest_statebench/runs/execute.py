"""Running without pytest."""

from collections.abc import Callable
from queue import SimpleQueue

from pytest_statebench.records.result import Result
from pytest_statebench.results.rows import Slot
from pytest_statebench.runs.job import Job, Jobs, next_from
from pytest_statebench.runs.run import Run, Summary


def execute(run: Run, on_result: Callable[[Slot, Result], None] = lambda slot, result: None) -> Summary:
    """Keep `num_workers` episodes in flight until all are done or the run stops. An interrupt still totals them."""
    jobs, ended, in_flight = Jobs(run, run.benchmarks), SimpleQueue[Job](), 0

    def collect(down_to: int) -> None:
        nonlocal in_flight
        while in_flight > down_to:
            job, in_flight = next_from(ended), in_flight - 1
            on_result(job.slot, job.done.result())

    with run:
        run.begin({name: benchmark.slots() for name, benchmark in run.benchmarks.items()})
        try:
            for name, slot in ((name, slot) for name, tally in run.tallies.items() for slot in tally.slots):
                collect(run.settings.num_workers - 1)
                if job := jobs.claim(name, slot):
                    job.done.add_done_callback(lambda _, job=job: ended.put(job))  # type: ignore[misc]
                    job.start()
                    in_flight += 1
            collect(0)
        finally:
            jobs.close()
            summary = run.finish({})
    return summary
