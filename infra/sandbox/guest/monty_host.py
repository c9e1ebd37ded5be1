"""Supervise a run in Monty. A process apart from the bot, so that its worker can be killed."""

from __future__ import annotations

import os
import signal
import threading
import time

import psutil
from pydantic_monty import (
    Monty,
    MontyRuntimeError,
    MontySyntaxError,
    MountDir,
    PrintCallback,
    ResourceLimits,
    TimeZone,
)

from infra.sandbox.guest.job import Job, Report
from infra.sandbox.guest.scratch import WORK, Scratch


def main(job: Job) -> None:
    scratch, report = Scratch(job), Report(job.output_bytes)
    over = threading.Event()

    def capture(stream: str, text: str) -> None:
        if not over.is_set():
            report.capture(stream, text.encode(errors="replace"))
        if report.limit:
            over.set()

    def run_stages() -> None:
        for stage, source in (("imports", job.imports), ("program", job.code)):
            report.begin(stage)
            if error := _interpret(source, job, scratch, capture):
                report.status = 1
                capture("stderr", error.replace("<python-input-0>", scratch.program) + "\n")
            if not report.ok:
                break
        over.set()

    def await_bot_leaving() -> None:
        os.read(0, 1)
        over.set()

    try:
        try:
            scratch.fill()
            for task in (run_stages, await_bot_leaving):
                threading.Thread(target=task, daemon=True).start()
            if not over.wait(job.seconds):
                report.hit("time")
            over.set()
            _kill_worker()
            scratch.collect(report)
        finally:
            scratch.remove()
        report.send()
    finally:
        # The bot made this process the leader of a group, which holds any worker still starting.
        os.killpg(os.getpid(), signal.SIGKILL)


def _interpret(source: str, job: Job, scratch: Scratch, capture: PrintCallback) -> str | None:
    """Returns the error, if there is one."""
    try:
        mount = MountDir(
            host_path=scratch.work,
            virtual_path=f"/{WORK}",
            mode="read-write",
            write_bytes_limit=job.disk_bytes,
        )
        limits: ResourceLimits = {
            "max_memory": job.memory_bytes,
            # Ends a worker whose supervisor was killed.
            "max_feed_duration_secs": job.seconds + 1,
            "max_suspensions": 10**9,
        }
        with Monty(min_processes=0, max_processes=1) as pool, mount:
            # Monty does not read TZ, which this process has been given.
            zone: TimeZone = {"offset_seconds": time.localtime().tm_gmtoff}
            session = pool.checkout(
                limits=limits, os_policy={"sleep_system_max": float("inf"), "timezone": zone}
            )
            with session:
                session.feed_run(source, mount=mount, print_callback=capture)
    except (MontyRuntimeError, MontySyntaxError) as error:
        return error.display()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _kill_worker() -> None:
    for worker in psutil.Process().children():
        try:
            worker.kill()
        except psutil.NoSuchProcess:
            pass
