import itertools
import multiprocessing
import operator
import os

import pytest

from core.errors import InputError
from core.runtime.subprocess_runner import iterate_in_subprocess, run_job


@pytest.mark.parametrize("use_subprocess", [False, True])
def test_run_job_uses_subprocess_only_if_requested(use_subprocess):
    (process_id,) = run_job(map, operator.call, [os.getpid], use_subprocess=use_subprocess)
    assert (process_id != os.getpid()) == use_subprocess


def test_iterate_in_subprocess_reraises_job_error():
    with pytest.raises(ValueError, match="'two'"):
        list(iterate_in_subprocess(map, int, ["1", "two"]))


def test_iterate_in_subprocess_reports_process_exit():
    with pytest.raises(InputError, match="exited unexpectedly"):
        list(iterate_in_subprocess(os._exit, 9))


def test_iterate_in_subprocess_close_kills_process():
    existing_children = set(multiprocessing.active_children())
    events = iterate_in_subprocess(itertools.count)
    next(events)
    (process,) = set(multiprocessing.active_children()) - existing_children
    events.close()
    assert not process.is_alive()
