"""A small client of `ambi lsp`, which speaks of one document at a time."""

import json
import select
import subprocess

# What current editors say of themselves.
KINDS = {"valueSet": list(range(1, 27))}
CAPABILITIES = {
    "textDocument": {
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "completion": {
            "completionItem": {"documentationFormat": ["markdown"]},
            "completionItemKind": KINDS,
        },
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True, "symbolKind": KINDS},
        "publishDiagnostics": {"relatedInformation": True, "versionSupport": True},
    }
}


class Client:
    def __init__(self, ambi, *options, capabilities=CAPABILITIES, **parameters):
        self.process = subprocess.Popen(
            [ambi, "lsp", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.uri, self.version, self.published = None, 0, {}
        self.server = self.request("initialize", {"capabilities": capabilities, **parameters})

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

    def receive(self):
        assert select.select([self.process.stdout], [], [], 60)[0], "the server is silent"
        header = self.process.stdout.readline() + self.process.stdout.readline()
        assert header, "the server has ended"
        body, length = b"", int(header.split()[1])
        while len(body) < length and (more := self.process.stdout.read(length - len(body))):
            body += more
        message = json.loads(body)
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]["diagnostics"]
        return message

    @property
    def diagnostics(self):
        return self.published[self.uri]

    def await_diagnostics(self, uri):
        """Its next ones, which must come unasked."""
        while self.receive()["params"]["uri"] != uri:
            pass
        return [each["message"] for each in self.published[uri]]

    def request(self, method, parameters):
        """The result, or else the error."""
        self.send({"id": 1, "method": method, "params": parameters})
        while (message := self.receive()).get("id") != 1:
            pass
        return message.get("error") or message["result"]

    def notify(self, method, fields=(), **parameters):
        self.version += 1
        parameters["textDocument"] = {"uri": self.uri, "version": self.version, **dict(fields)}
        self.send({"method": f"textDocument/{method}", "params": parameters})

    def open(self, text, uri="untitled:1"):
        self.uri = uri
        self.notify("didOpen", {"text": text})
        self.await_diagnostics(uri)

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
