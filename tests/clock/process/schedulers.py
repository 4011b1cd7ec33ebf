"""Small schedulers, which `test_differential.py` runs in the sandbox. Each yields its sleeps, and prints its firings.

The arguments are the Unix time at which all jobs begin, and the jobs as JSON. Times are in seconds from then.
"""

import json
import os
import select
import sys
import threading
import time

ORIGIN = float(sys.argv[1])


def now():
    return time.time() - ORIGIN


class Job:
    def __init__(self, number, fields):
        vars(self).update(fields, number=number)
        self._store = os.open(f"due-{number}", os.O_WRONLY | os.O_CREAT)

    def steps(self):
        self.store(self.dues[0])
        yield -now()
        yield from getattr(self, self.kind)()
        self.store(float("inf"))

    def store(self, due):
        os.pwrite(self._store, b"%-30r" % (ORIGIN + due), 0)

    def fire(self):
        os.write(1, b"%d %r\n" % (self.number, now()))

    def nap(self):
        return self.poll - now() % self.poll if self.aligned else self.poll

    def each_due(self):
        for due in self.dues:
            self.store(due)
            yield due

    def polling(self):
        for due in self.each_due():
            while now() < due:
                yield self.nap()
            self.fire()

    def grace_period(self):
        for due in self.each_due():
            while now() < due:
                yield self.nap()
            if now() - due < self.grace:
                self.fire()

    def one_second(self):
        for due in self.each_due():
            while int(now()) < due:
                yield self.nap()
            if int(now()) == due:
                self.fire()

    def counting(self):
        counted = 0
        for due in self.each_due():
            while counted < due:
                yield self.poll
                counted += self.poll
            self.fire()

    def one_sleep(self):
        for due in self.each_due():
            yield due - now()
            self.fire()

    def capped_sleeps(self):
        for due in self.each_due():
            while (left := due - now()) > 0:
                yield min(left, self.poll)
            self.fire()

    def from_last_run(self):
        due = interval = self.dues[0]
        for _ in self.dues:
            while now() < due:
                yield self.nap()
            self.fire()
            self.store(due + interval)  # as harnesses do, so that a crash does not repeat the run
            yield self.work
            self.store(due := now() + interval)


def block(job):
    wait = {
        "sleep": time.sleep,
        "process": time.sleep,
        "event": threading.Event().wait,
        "select": lambda seconds: select.select([], [], [], seconds),
    }[job.waits_by]
    for seconds in job.steps():
        wait(max(seconds, 0))


def share_a_loop(jobs):
    import asyncio

    async def keep(job):
        for seconds in job.steps():
            await asyncio.sleep(seconds)

    async def main():
        await asyncio.gather(*map(keep, jobs))

    asyncio.run(main())


def main():
    jobs = [Job(number, fields) for number, fields in enumerate(json.loads(sys.argv[2]))]
    forked, on_a_loop = ([job for job in jobs if job.waits_by == way] for way in ("process", "asyncio"))
    for job in forked:
        if not os.fork():
            block(job)
            os._exit(0)
    work = [(block, job) for job in jobs if job not in forked + on_a_loop]
    work += [(share_a_loop, on_a_loop)] if on_a_loop else []
    for function, argument in work[1:]:
        threading.Thread(target=function, args=[argument]).start()
    for function, argument in work[:1]:  # so that a lone job has the process's only thread
        function(argument)
    for _ in forked:
        os.wait()


main()
