"""A stand-in for OpenML on loopback. It answers as its REST API v1 documents, in XML and ARFF."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import xmltodict

NAMESPACE = {"@xmlns:oml": "http://openml.org/openml"}
KINDS = {1: "Supervised Classification", 2: "Supervised Regression"}


def xml(root, content):
    def prefixed(value):
        if isinstance(value, dict):
            return {k if k[0] in "@#" else f"oml:{k}": prefixed(v) for k, v in value.items()}
        return [prefixed(item) for item in value] if isinstance(value, list) else value

    return xmltodict.unparse(prefixed({root: NAMESPACE | content}))


def levels_of(column):
    return list(column.cat.categories) if column.dtype == "category" else None


def arff(frame):
    lines = ["@relation table"]
    for name, column in frame.items():
        kind = "numeric" if pd.api.types.is_numeric_dtype(column) else "string"
        levels = levels_of(column)
        lines.append(f"@attribute {name} " + ("{" + ",".join(levels) + "}" if levels else kind))
    return "\n".join([*lines, "@data", frame.to_csv(index=False, header=False, na_rep="?")])


class Site:
    """`pages` has the answer for each path, and `asked` the paths that were asked for."""

    def __init__(self, url):
        self.url, self.pages, self.asked = url, {}, []

    def add_dataset(self, number, frame, target, **more):
        self.pages[f"/data/v1/download/{number}/table.arff"] = text = arff(frame)
        description = {"id": number, "name": "table", "version": 1, "description": "A table."}
        description |= {"format": "ARFF", "upload_date": "2025-01-01T00:00:00", "licence": "CC0"}
        description |= {"url": f"{self.url}/data/v1/download/{number}/table.arff", "file_id": 1}
        description |= {"default_target_attribute": target, "status": "active"} | more
        description["md5_checksum"] = hashlib.md5(text.encode()).hexdigest()
        self.pages[f"/api/v1/xml/data/{number}"] = xml("data_set_description", description)
        features = [
            {"index": index, "name": name, "number_of_missing_values": column.isna().sum()}
            | {"data_type": "nominal" if levels_of(column) else "numeric"}
            | {"nominal_value": levels_of(column) or []}
            for index, (name, column) in enumerate(frame.items())
        ]
        page = xml("data_features", {"feature": features})
        self.pages[f"/api/v1/xml/data/features/{number}"] = page

    def add_task(self, number, dataset, target, splits, kind=1):
        """`splits` has the training rows and the test rows, by repeat and fold."""
        rows = [
            (part, row, repeat, fold)
            for (repeat, fold), pair in splits.items()
            for part, own in zip(("TRAIN", "TEST"), pair, strict=True)
            for row in own
        ]
        table = pd.DataFrame(rows, columns=["type", "rowid", "repeat", "fold"])
        path = f"/api_splits/get/{number}/Task_{number}_splits.arff"
        self.pages[path] = arff(table.astype({"type": "category"}))
        parameters = [{"@name": name, "#text": "1"} for name in ("number_repeats", "number_folds")]
        procedure = {"id": 1, "type": "crossvalidation", "data_splits_url": self.url + path}
        inputs = [
            {
                "@name": "source_data",
                "data_set": {"data_set_id": dataset, "target_feature": target},
            },
            {
                "@name": "estimation_procedure",
                "estimation_procedure": procedure | {"parameter": parameters},
            },
        ]
        task = {"task_id": number, "task_type_id": kind, "task_type": KINDS[kind], "input": inputs}
        self.pages[f"/api/v1/xml/task/{number}"] = xml("task", task)


@contextmanager
def serving():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(path := self.path.partition("?")[0])
            unknown = xml("error", {"code": 151, "message": "Unknown id"})
            body = site.pages.get(path, unknown).encode()
            self.send_response(200 if path in site.pages else 412)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site = Site(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
