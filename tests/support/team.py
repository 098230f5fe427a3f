"""A team's own Label Studio, and projects built in it as a user would."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np

from imagery.masks import read_mask
from label_configs.project_config import ProjectConfig
from terraloop.demo.account import Account
from tests.support.servers import free_ports
from tests.support.studio import stock_studio

BRUSH = (
    '<BrushLabels name="tag" toName="after"><Label value="Roof" background="#f0f"/></BrushLabels>'
)


def pair_config(controls=BRUSH):
    return f"""<View>{controls}<View style="display: flex; gap: 8px">
      <View><Image name="before" value="$before" width="300px" maxWidth="300px"/></View>
      <View className="picture">
        <Image name="after" value="$after" width="300px" maxWidth="300px"/>
      </View>
    </View></View>"""


def delete_all(person, project, action):
    """What the Data Manager sends for an action on every task."""
    query, everything = {"id": action, "project": project}, {"all": True, "excluded": []}
    reply = person.http.post("/api/dm/actions", params=query, json={"selectedItems": everything})
    reply.raise_for_status()


class Team:
    def __init__(self, url, token, files):
        self.url, self.token, self.files = url, token, files
        self.admin = httpx.Client(
            base_url=url, headers={"Authorization": f"Token {token}"}, timeout=120
        )
        self.environment = {"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": token}
        self._people = {}

    def api(self, method, path, **options):
        reply = self.admin.request(method, f"/api/{path}", **options)
        assert reply.is_success, reply.text[:500]
        return reply.json() if reply.content else None

    def person(self, name):
        if name not in self._people:
            link = self.url + self.api("GET", "invite")["invite_url"]
            self._people[name] = Account(link, f"{name}@simulated.example", "a-test-password")
        return self._people[name]

    def project(self, config, **settings):
        made = self.api(
            "POST", "projects/", json={"title": "Roofs", "label_config": config, **settings}
        )
        return TeamsProject(self, made["id"], config)


class TeamsProject:
    def __init__(self, team, number, config):
        self.team, self.id, self.config = team, number, config
        self.truths = {}

    def add(self, data):
        query = {"return_task_ids": "true"}
        return self.team.api("POST", f"projects/{self.id}/import", json=data, params=query)[
            "task_ids"
        ]

    def add_pairs(self, url, folder):
        """Chips that `url` serves from `folder`."""
        names = sorted(path.name for path in (folder / "A").iterdir())
        ids = self.add([{"before": f"{url}/A/{n}", "after": f"{url}/B/{n}"} for n in names])
        self.truths |= {i: read_mask(folder / "label" / n) for i, n in zip(ids, names, strict=True)}
        return ids

    def upload(self, path):
        files = {path.name: (path.name, path.read_bytes())}
        query = {"return_task_ids": "true"}
        return self.team.api("POST", f"projects/{self.id}/import", files=files, params=query)[
            "task_ids"
        ][0]

    def settings(self):
        return self.team.api("GET", f"projects/{self.id}/")

    def change(self, **settings):
        self.team.api("PATCH", f"projects/{self.id}/", json=settings)

    def tasks(self):
        query = {"project": self.id, "fields": "all", "page_size": 5000}
        return {task["id"]: task for task in self.team.api("GET", "tasks/", params=query)["tasks"]}

    def next_task(self, name):
        reply = self.team.person(name).http.get(f"/api/projects/{self.id}/next/")
        return reply.json() if reply.is_success else None

    def drawn(self, mask):
        """As a person's own drawing, and not a pre-label."""
        result = ProjectConfig.parse(self.config).questions[-1].to_result(np.uint8(mask))
        return [item | {"id": item["id"].replace("terraloop", "own")} for item in result]

    def answer(self, name, task, mask=None, **fields):
        result = self.drawn(self.truths[task] if mask is None else mask)
        return self.team.person(name).submit(task, result, **fields)

    def connect(self, url, user, password):
        """What the form under Settings > Model sends."""
        form = {"title": "Pasted", "url": url, "auth_method": "BASIC_AUTH", "project": self.id}
        form |= {"basic_auth_user": user, "basic_auth_pass": password, "is_interactive": True}
        return self.team.admin.post("/api/ml/", json=form)

    def retrieve_predictions(self):
        query = {"id": "retrieve_tasks_predictions", "project": self.id}
        everything = {"selectedItems": {"all": True, "excluded": []}}
        self.team.api("POST", "dm/actions", params=query, json=everything)


@contextmanager
def teams_studio(folder):
    """Stock, but for the two guards that an admin turns off to call a backend on one machine."""
    (files := folder / "files").mkdir()
    environment = {
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(files),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with stock_studio(folder / "studio", free_ports(2), **environment) as addresses:
        yield Team(addresses.studio_url, addresses.studio_token, files)


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_head(self):
        self.server.seen.append((self.path, dict(self.headers)))
        if target := self.server.redirects.get(self.path):
            self.send_response(302)
            self.send_header("Location", target)
            self.send_header("Content-Length", "0")
            return self.end_headers()
        return super().send_head()

    def do_HEAD(self):
        """As a bucket, which is asked for without the slash."""
        self.path += "/"
        super().do_HEAD()

    def end_headers(self):
        if self.server.has_cors:
            self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def file_server(folder):
    """It notes each request in `seen`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        server.seen, server.redirects, server.has_cors = [], {}, True
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
