"""The command `dap`, which plays an editor to a second cuda-gdb that was started with `-i dap`.

A scenario loads this file into its own debugger, and checks what each command prints.
"""

import json
import os
import subprocess
from typing import Any

import gdb

Message = dict[str, Any]


class Adapter:
    """A debugger that speaks the Debug Adapter Protocol on its standard input and output."""

    def __init__(self) -> None:
        command = [os.readlink("/proc/self/exe"), "-q", "-nx", "-i", "dap"]
        # As in the first debugger: a container may forbid turning off address randomisation.
        command += ["-iex", "set disable-randomization off"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.sequence = 0
        self.unread: list[Message] = []

    def send(self, command: str, **arguments: object) -> int:
        self.sequence += 1
        request = {"seq": self.sequence, "type": "request", "command": command, "arguments": arguments}
        body = json.dumps(request).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()
        return self.sequence

    def receive(self) -> Message:
        header = self.process.stdout.readline()
        if not header.startswith(b"Content-Length:"):
            raise gdb.GdbError(f"The adapter sent {header!r} in place of a header.")
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(int(header.split(b":")[1])))

    def wait_for(self, key: str, *values: object) -> Message:
        """Returns the oldest unread message whose `key` has one of `values`."""
        while not (found := [message for message in self.unread if message.get(key) in values]):
            self.unread.append(self.receive())
        self.unread.remove(found[0])
        return found[0]

    def body_of(self, request: int) -> Message:
        response = self.wait_for("request_seq", request)
        if not response["success"]:
            raise gdb.GdbError(f"{response['command']}: {response.get('message')}")
        return response.get("body", {})

    def ask(self, command: str, **arguments: object) -> Message:
        return self.body_of(self.send(command, **arguments))


class Dap(gdb.Command):
    """dap launch FILE:LINE | stack | variables LEVEL | console COMMAND | finish-program"""

    def __init__(self) -> None:
        super().__init__("dap", gdb.COMMAND_USER)

    def invoke(self, argument: str, from_tty: bool) -> None:
        action, *rest = argument.split(maxsplit=1)
        getattr(self, action.replace("-", "_"))(*rest)

    def launch(self, location: str) -> None:
        """Starts this session's program, with its arguments and environment, and runs it to a line."""
        path, line = location.split(":")
        self.source = {"path": path}
        settings = gdb.execute("show environment", to_string=True).splitlines()
        environment = dict(setting.split("=", 1) for setting in settings if "=" in setting)
        program, arguments = gdb.current_progspace().filename, gdb.parameter("args").split()
        self.adapter = Adapter()
        self.adapter.ask("initialize", adapterID="warpcheck")
        # GDB 14 answers this at once, and GDB 16 only after `configurationDone`.
        launch = self.adapter.send("launch", program=program, args=arguments, env=environment)
        self.adapter.ask("setBreakpoints", source=self.source, breakpoints=[{"line": int(line)}])
        self.adapter.ask("configurationDone")
        self.adapter.body_of(launch)
        self.wait()

    def wait(self) -> None:
        event = self.adapter.wait_for("event", "stopped", "exited")
        self.thread = event["body"].get("threadId")
        print(event["event"], event["body"].get("reason", event["body"].get("exitCode")))

    def frames(self) -> list[Message]:
        return self.adapter.ask("stackTrace", threadId=self.thread)["stackFrames"]

    def stack(self) -> None:
        """Prints the outermost frame first, which tells a kernel's stack from the host's."""
        for frame in reversed(self.frames()):
            print(frame["name"], "at line", frame["line"])

    def variables(self, level: str) -> None:
        scopes = self.adapter.ask("scopes", frameId=self.frames()[int(level)]["id"])["scopes"]
        for scope in (scope for scope in scopes if scope["name"] in ("Arguments", "Locals")):
            answer = self.adapter.ask("variables", variablesReference=scope["variablesReference"])
            for variable in answer["variables"]:
                print(variable["name"], "=", variable["value"])

    def console(self, command: str) -> None:
        print(self.adapter.ask("evaluate", expression=command, context="repl")["result"])

    def finish_program(self) -> None:
        self.adapter.ask("setBreakpoints", source=self.source, breakpoints=[])
        self.adapter.ask("continue", threadId=self.thread)
        self.wait()
        self.adapter.ask("disconnect")
        self.adapter.process.wait()


Dap()
