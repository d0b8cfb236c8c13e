"""Work spread over processes comes back in order, and no worker is left behind."""

import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilter import SpamFilter
from spamfilter.errors import SpamfilterError
from spamfilter.system.parallel import batches, ordered_map
from tests.support.mail import make_mail, make_many

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def assert_gone(processes):
    for process in processes:
        with pytest.raises(ChildProcessError):
            os.waitpid(process, os.WNOHANG)


@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 4, 23])
def test_answers_keep_their_order(workers, count):
    def work(job):
        time.sleep(0.003 * (job % 3 == 0))
        return job * job

    assert list(ordered_map(work, range(count), workers)) == [job * job for job in range(count)]


def test_only_a_large_input_forks_and_every_process_uses_what_was_prepared():
    def prepared_work(job):
        time.sleep(0.005)
        return os.getpid(), "prepared"

    def run(count):
        answers = ordered_map(
            lambda job: (os.getpid(), "plain"), range(count), 3, for_forking=lambda: prepared_work
        )
        return dict(answers)

    assert run(1) == {os.getpid(): "plain"}
    seen = run(50)
    assert list(seen.values()) == ["prepared"] * 3
    assert_gone(set(seen) - {os.getpid()})


def test_jobs_and_answers_of_any_size_get_through():
    sizes = [10, 2_000_000, 9_000_000, 0, 20_000_000, 5] * 2
    jobs = [bytes([number]) * size for number, size in enumerate(sizes)]
    assert list(ordered_map(bytes, jobs, 2)) == jobs
    assert list(map(len, ordered_map(bytes, sizes, 2))) == sizes


def test_it_streams_and_can_be_abandoned():
    jobs = itertools.count()
    answers = ordered_map(lambda job: os.getpid(), jobs, 2)
    processes = set(itertools.islice(answers, 20)) - {os.getpid()}
    answers.close()
    assert next(jobs) < 50
    assert processes
    assert_gone(processes)


@pytest.mark.parametrize("failing", [0, 3, 20])
def test_a_jobs_error_is_raised_here(failing):
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda job: 1 / (job - failing), range(50), 2))


def test_a_killed_worker_is_reported():
    parent = os.getpid()

    def work(job):
        if job == 1 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(SpamfilterError, match="killed"):
        list(ordered_map(work, range(50), 2))


@pytest.mark.parametrize("size", [0, 10, 300_000])
def test_batches_are_bounded_and_lose_nothing(size):
    messages = [bytes(size)] * 5000
    made = list(batches(messages))
    assert list(itertools.chain(*made)) == messages
    assert all(0 < len(batch) < 5000 and len(batch) * size < 20_000_000 for batch in made)


def test_one_map_can_end_while_another_is_in_progress():
    short, long = (ordered_map(abs, range(count), 2) for count in (10, 20))
    assert list(zip(short, long, strict=False)) == [(job, job) for job in range(10)]
    assert list(long) == list(range(10, 20))


def test_maps_run_in_several_threads_at_once():
    def run(_):
        return list(ordered_map(lambda job: time.sleep(0.01) or job, range(20), 2))

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(run, range(6))) == [list(range(20))] * 6


def test_a_filter_stays_up_to_date_while_its_workers_stream():
    mail = make_mail("spam", 99)
    with SpamFilter(workers=2) as spam_filter:
        spam_filter.learn(make_many("ham", 10))
        stream = spam_filter.classify_many(itertools.repeat(mail))
        assert next(stream).reason == "no-spam-learned"
        spam_filter.learn(spam=make_many("spam", 10))
        assert spam_filter.classify(mail).verdict == "spam"
        assert {each.reason for each in itertools.islice(stream, 10_000)} == {"no-spam-learned"}
        stream.close()


@pytest.mark.parametrize("workers", [1, 2])
def test_mail_that_was_read_before_a_fault_gets_its_results(workers):
    def messages():
        yield from itertools.repeat(make_mail("spam", 99), 2100)
        raise EOFError

    results = []
    with SpamFilter(workers=workers) as spam_filter, pytest.raises(EOFError):
        results.extend(spam_filter.classify_many(messages()))
    assert len(results) == 2100
