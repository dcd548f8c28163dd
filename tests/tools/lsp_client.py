"""A small client of `ambi lsp`, which has one document open."""

import json
import subprocess


class Client:
    def __init__(self, ambi, *options):
        self.process = subprocess.Popen(
            [ambi, "lsp", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.uri, self.version, self.diagnostics = None, 0, None
        self.request("initialize", {"capabilities": {}})

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        with self.process:
            if kind is None:
                self.request("shutdown", None)
                self.send({"method": "exit"})
        assert kind or self.process.returncode == 0

    def send(self, message):
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        header = self.process.stdout.readline() + self.process.stdout.readline()
        assert header, "the server has ended"
        message = json.loads(self.process.stdout.read(int(header.split()[1])))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.diagnostics = message["params"]["diagnostics"]
        return message

    def request(self, method, parameters):
        """The result, or else the error."""
        self.send({"id": 1, "method": method, "params": parameters})
        while "id" not in (message := self.receive()):
            pass
        return message.get("error") or message["result"]

    def notify(self, method, fields=(), **parameters):
        self.version += 1
        parameters["textDocument"] = {"uri": self.uri, "version": self.version, **dict(fields)}
        self.send({"method": f"textDocument/{method}", "params": parameters})

    def open(self, text, uri="untitled:1"):
        self.uri = uri
        self.notify("didOpen", {"text": text})
        self.receive()

    def change(self, text):
        self.notify("didChange", contentChanges=[{"text": text}])

    def ask(self, method, **parameters):
        parameters["textDocument"] = {"uri": self.uri}
        return self.request(f"textDocument/{method}", parameters)

    def at(self, method, line, character):
        return self.ask(method, position={"line": line, "character": character})

    def at_mark(self, method, text):
        """Types `text`, and asks at its `$`."""
        lines = text.partition("$")[0].split("\n")
        self.change(text.replace("$", ""))
        return self.at(method, len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
