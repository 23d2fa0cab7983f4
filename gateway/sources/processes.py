"""Runs a program so that neither it nor anything that it starts outlives its use, or the gateway."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self, cast

STOP_SECONDS = 2.0  # For each of the two signals.
_POLL_SECONDS = 0.005

if sys.platform == "win32":
    import ctypes

    import win32api
    import win32con
    import win32job

    _CREATION_FLAGS = win32con.CREATE_SUSPENDED  # Or its first children would escape the job.

    class _Members:
        """A job object. Windows ends it when the gateway's handle closes, however that comes about."""

        def __init__(self, pid: int) -> None:
            self._job = win32job.CreateJobObject(None, "")
            kind = win32job.JobObjectExtendedLimitInformation
            limits = win32job.QueryInformationJobObject(self._job, kind)
            limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            win32job.SetInformationJobObject(self._job, kind, limits)
            process = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, pid)
            win32job.AssignProcessToJobObject(self._job, process)
            ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(int(process)))

        def remain(self) -> bool:
            kind = win32job.JobObjectBasicAccountingInformation
            return bool(win32job.QueryInformationJobObject(self._job, kind)["ActiveProcesses"])

        def end(self, *, by_force: bool) -> None:
            win32job.TerminateJobObject(self._job, 1)

        def release(self) -> None:
            self._job.Close()

else:
    _CREATION_FLAGS = 0

    class _Members:
        """A process group, and a shell that kills it if the gateway's end of their pipe closes."""

        def __init__(self, pid: int) -> None:
            self._group = pid
            watch = ["/bin/sh", "-c", f"read _; kill -s KILL -- -{pid}"]
            quiet = subprocess.DEVNULL
            self._watcher = subprocess.Popen(
                watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, start_new_session=True
            )

        def remain(self) -> bool:
            return self._signal(0)

        def end(self, *, by_force: bool) -> None:
            self._signal(signal.SIGKILL if by_force else signal.SIGTERM)

        def release(self) -> None:
            with self._watcher:
                self._watcher.kill()

        def _signal(self, number: int) -> bool:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for zombies.
                os.killpg(self._group, number)
                return True
            return False


class ProcessGroup(asyncio.SubprocessProtocol):
    """A program and its descendants. Whoever starts one must `stop` it, even after it has exited."""

    _transport: asyncio.SubprocessTransport
    _members: _Members

    def __init__(self, on_output: Callable[[int, bytes], None]) -> None:
        self.exited = asyncio.Event()
        """The program itself has ended. Its children may live on, and hold its pipes."""
        self.output_ended = {1: asyncio.Event(), 2: asyncio.Event()}
        self._on_output = on_output
        self._stopping: asyncio.Task[None] | None = None

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        on_output: Callable[[int, bytes], None],
        *,
        env: Mapping[str, str],
        cwd: Path | None = None,
        takes_input: bool = False,
    ) -> Self:
        """`on_output` gets 1 or 2, and bytes. Raises `OSError`, or `ValueError` for a NUL."""
        self = cls(on_output)
        program = command[0]
        if sys.platform == "win32":  # It would not find `npx.cmd` for `npx`.
            program = shutil.which(program, path=env.get("PATH")) or program
        self._transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: self,
            program,
            *command[1:],
            stdin=subprocess.PIPE if takes_input else subprocess.DEVNULL,
            env=dict(env),
            cwd=cwd,
            start_new_session=True,
            creationflags=_CREATION_FLAGS,
        )
        try:
            self._members = _Members(self._transport.get_pid())
        except BaseException:
            self._transport.close()
            raise
        return self

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @cached_property
    def input(self) -> asyncio.WriteTransport:
        return cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    @contextmanager
    def output_paused(self, descriptor: int) -> Iterator[None]:
        pipe = cast(asyncio.ReadTransport | None, self._transport.get_pipe_transport(descriptor))
        if pipe and not pipe.is_closing():
            pipe.pause_reading()
        try:
            yield
        finally:
            if pipe and not pipe.is_closing():
                pipe.resume_reading()

    def pause_output(self, descriptor: int, seconds: float) -> None:
        pause = ExitStack()
        pause.enter_context(self.output_paused(descriptor))
        asyncio.get_running_loop().call_later(seconds, pause.close)

    async def stop(self, grace_seconds: float = 0) -> None:
        """Let it exit for `grace_seconds`, then end the group and read what is left of its output.

        This runs to its end even if the caller is cancelled.
        """
        self._stopping = self._stopping or asyncio.create_task(self._stop(grace_seconds))
        await asyncio.shield(self._stopping)

    async def _stop(self, grace_seconds: float) -> None:
        try:
            await _until(self.exited.is_set, grace_seconds)
            for by_force in (False, True):
                if self._members.remain():
                    self._members.end(by_force=by_force)
                    await _until(lambda: self.exited.is_set() and not self._members.remain(), STOP_SECONDS)
            # A process that has left the group can hold the pipes for ever.
            await _until(lambda: all(e.is_set() for e in (self.exited, *self.output_ended.values())), 0.5)
        except asyncio.CancelledError:
            self._members.end(by_force=True)
            raise
        finally:
            self._members.release()
            self._transport.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._on_output(fd, data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd in self.output_ended:
            self.output_ended[fd].set()

    def process_exited(self) -> None:
        self.exited.set()


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await asyncio.sleep(_POLL_SECONDS)
