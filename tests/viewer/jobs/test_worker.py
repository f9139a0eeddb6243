import threading
from itertools import count

import pytest

from tests.support.window_driver import wait_until
from viewer.jobs.latest_value_job import LatestValueJob
from viewer.jobs.worker import Worker
from viewer.models.status import StatusModel


@pytest.fixture
def errors():
    return []


@pytest.fixture
def worker(qapp, errors):
    worker = Worker("test", errors.append)
    yield worker
    worker.close()


def test_worker_runs_a_new_job_before_an_endless_one(worker):
    results = []
    worker.submit(count())
    worker.submit_call(lambda: "preview", results.append)
    assert wait_until(lambda: results) == ["preview"]


def test_worker_closes_a_canceled_job_on_its_own_thread(worker):
    events, closing_thread_names = [], []

    def generate_events():
        try:
            yield from count()
        finally:
            closing_thread_names.append(threading.current_thread().name)

    job = worker.submit(generate_events(), lambda event: (events.append(event), job.cancel()))
    wait_until(lambda: worker.is_idle)
    assert events == [0]
    assert closing_thread_names == ["test"]


def test_worker_reports_an_error_instead_of_success(worker, errors):
    worker.submit_call(lambda: 1 / 0, on_success=lambda: errors.append("success"))
    wait_until(lambda: worker.is_idle)
    assert [type(error) for error in errors] == [ZeroDivisionError]


def test_latest_value_job_skips_superseded_arguments(worker, tmp_path):
    status, results = StatusModel(tmp_path / "errors.log"), []
    LatestValueJob(
        worker, [status.device_name], lambda: (status.device_name.value,), str.upper, results.append
    )
    for device_name in "abc":
        status.set_device_name(device_name)
    wait_until(lambda: worker.is_idle)
    assert results == ["A", "C"]
