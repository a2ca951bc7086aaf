"""Sending jobs to Dask distributed, in batches, with the plugins that the user registered."""

import threading
from collections.abc import Iterator, Mapping
from typing import Any

from vsa_bench import kernels
from vsa_bench.algebra.task import Result
from vsa_bench.errors import VsaError
from vsa_bench.experiments.crossing_job import CrossingJob
from vsa_bench.experiments.fingerprint import UNKNOWN_SOURCE, Fingerprints
from vsa_bench.experiments.jobs import Job
from vsa_bench.host.registry import register, registry, unregister

_LARGEST_BATCH = 8
_CONNECT_SECONDS = 10
_registering = threading.Lock()


def _run_batch(jobs: Mapping[str, Job | CrossingJob], plugins: dict[str, Any]) -> list[tuple[str, Result | str]]:
    """On a worker: a row for each job, or the reason why there is none."""
    with _registering:
        for name in [name for name, plugin in registry().plugins.items() if plugin.local and name not in plugins]:
            unregister(name)  # left by an earlier run, and may provide the same names
        for name, plugin in plugins.items():
            if getattr(registry().plugins.get(name), "source", None) != plugin:
                register(plugin, name)
    fingerprints = Fingerprints()

    def answer(key: str, job: Job | CrossingJob) -> Result | str:
        try:
            if not key.startswith(UNKNOWN_SOURCE) and fingerprints.key(job) != key:
                return (
                    "the worker's vsa-bench, plugins or input files differ from these; install the same and restart it"
                )
        except VsaError as error:
            return f"on the worker, {error}"
        return job.run_guarded()

    with kernels.threads.limit(1):  # Dask already runs one batch on each of its threads
        return [(key, answer(key, job)) for key, job in jobs.items()]


def finished(jobs: Mapping[str, Job | CrossingJob], address: str) -> Iterator[tuple[str, Result]]:
    """Rows as they come back. Dask gives the batches of a worker that dies to the others."""
    try:
        import distributed
    except ImportError:
        raise VsaError("--scheduler needs Dask: in the vsa-bench folder, run pip install '.[dask]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VsaError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        plugins = {
            plugin.name: plugin.source or plugin.origin for plugin in registry().plugins.values() if plugin.local
        }
        keys, slots = list(jobs), max(1, sum(client.nthreads().values()))
        size = max(1, min(_LARGEST_BATCH, len(keys) // (4 * slots)))
        batches = [{key: jobs[key] for key in keys[start : start + size]} for start in range(0, len(keys), size)]
        futures = {client.submit(_run_batch, batch, plugins, pure=False): batch for batch in batches}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                answers = future.result()
            except Exception as error:
                answers = [(key, f"{type(error).__name__}: {error}") for key in futures[future]]
            for key, answer in answers:
                yield key, jobs[key].blank_row("failed", answer) if isinstance(answer, str) else answer
