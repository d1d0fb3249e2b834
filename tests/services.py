"""A loopback server with the three services' protocols and limits, which can misbehave."""

import base64
import random
import threading
import time
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import orjson

# Texts a request, tokens a text, tokens a request.
LIMITS = {
    "openai": (2048, 8192, 300_000),
    "mistral": (256, 8192, 16_384),
    "google": (250, 2048, 20_000),
}
FAULTS = ("429", "500", "drop", "short", "size", "index", "zero")


@cache
def vector_of(text, size=16):
    return np.random.default_rng(zlib.crc32(text.encode())).standard_normal(size, np.float32)


@cache
def _as_json(text, size):
    """Kept, so that in a benchmark the server does not compete with its client for the cores."""
    return orjson.Fragment(orjson.dumps(vector_of(text, size), option=orjson.OPT_SERIALIZE_NUMPY))


class Service(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, size=16, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.size, self.latency = size, latency
        self.faults = {}  # by the number of the request, from 0: a name, or a status and a message
        self.most_texts = None  # a limit lower than the documented one
        self.heeds_dimensions = True
        self.served = None  # the model that a reply names, if not the one asked for
        self.hang_from = None
        self.released = threading.Event()
        self.requests = []  # each with its time, headers, body and texts
        self.refused = self.running = self.most_running = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that was killed leaves broken connections."""

    def options(self, provider):
        url = self.url + ("/v1" if provider == "openai" else "")
        return f"-m {provider}:{provider}-model --base-url {url}"

    def sent(self, since=0):
        return [text for request in self.requests[since:] for text in request["texts"]]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, body, **headers):
        data = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def refuse(self, status, message, **headers):
        self.reply(status, {"error": {"code": status, "message": message}}, **headers)

    def do_POST(self):
        server = self.server
        body = orjson.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider = "google" if "/publishers/" in self.path else body["model"].partition("-")[0]
        if (":embedContent" in self.path) != ("gemini-embedding-2" in self.path):
            return self.refuse(404, "The model does not have this method.")
        if ":embedContent" in self.path:
            texts = [" ".join(part["text"] for part in body["content"]["parts"])]
            body["parameters"] = body["embedContentConfig"]
        elif provider == "google":
            texts = [each["content"] for each in body["instances"]]
        else:
            texts = body["input"]
        with server.lock:
            number = len(server.requests)
            server.requests.append(
                {
                    "time": time.monotonic(),
                    "headers": dict(self.headers),
                    "body": body,
                    "texts": texts,
                }
            )
            server.running += 1
            server.most_running = max(server.most_running, server.running)
        time.sleep(server.latency)
        is_hung = server.hang_from is not None and number >= server.hang_from
        if is_hung:
            server.released.wait(120)
        with server.lock:
            server.running -= 1
        return self.answer(provider, body, texts, "drop" if is_hung else server.faults.get(number))

    def answer(self, provider, body, texts, fault):
        most_texts, text_tokens, request_tokens = LIMITS[provider]
        tokens = [len(text.encode()) for text in texts]  # as many as any tokenizer makes
        if len(texts) > (self.server.most_texts or most_texts) or sum(tokens) > request_tokens:
            self.server.refused += 1
            return self.refuse(400, "Too many inputs in request, split into more batches.")
        if (
            max(tokens) > text_tokens
            and body.get("parameters", {"autoTruncate": False}).get("autoTruncate") is False
        ):
            return self.refuse(400, f"The input exceeds the maximum of {text_tokens} tokens.")
        if not all(texts):
            return self.refuse(400, "An input is empty.")
        if fault == "drop":
            self.close_connection = True
            return None
        if isinstance(fault, tuple):
            return self.refuse(*fault)
        if fault and fault.isdigit():
            quoted = self.headers.get("Authorization")
            return self.refuse(
                int(fault),
                f"Trouble with {quoted}",
                **({"Retry-After": 2} if fault == "429" else {}),
            )
        asked = (
            body.get("dimensions")
            or body.get("output_dimension")
            or body.get("parameters", {}).get("outputDimensionality")
        )
        size = asked if asked and self.server.heeds_dimensions else self.server.size
        vectors = [vector_of(text, int(size)) for text in texts]
        if fault == "short":
            del vectors[0]
        elif fault in ("size", "zero"):
            vectors[-1] = vectors[-1][:-1] if fault == "size" else 0 * vectors[-1]
        if ":embedContent" in self.path:
            reply = {"embedding": {"values": vectors[0]}, "truncated": fault == "truncated"}
        elif provider == "google":
            reply = {
                "predictions": [
                    {"embeddings": {"values": each, "statistics": {"truncated": False}}}
                    for each in vectors
                ],
                "model": self.server.served,
            }
        else:
            if body.get("encoding_format") == "base64" and fault != "floats":
                vectors = [base64.b64encode(each).decode() for each in vectors]
            elif not fault:
                vectors = [_as_json(text, len(vectors[0])) for text in texts]
            data = [
                {"object": "embedding", "index": index, "embedding": each}
                for index, each in enumerate(vectors)
            ]
            if fault == "unnumbered":
                data = [{"object": "embedding", "embedding": each} for each in vectors]
            else:
                random.Random(len(data)).shuffle(data)
            if fault == "index":
                data[0]["index"] = data[1]["index"]
            usage = {"prompt_tokens": sum(tokens), "total_tokens": sum(tokens)}
            reply = {
                "id": "1",
                "object": "list",
                "model": self.server.served or body["model"],
                "data": data,
                "usage": usage,
            }
        self.reply(200, reply)
        return None
