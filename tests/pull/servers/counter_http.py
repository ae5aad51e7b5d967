"""Count up to a goal, over the `http` kind's contract. It prints its port."""

import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(route, body):
    if route == "/reset":
        state = {"count": 0, "goal": body["spec"]["goal"]}
        return 200, {"state": state, "obs": state, "actions": ["wait", "add"]}
    if route == "/optimal_action":
        return (200, {"action": "add"}) if body["obs"]["goal"] < 10 else (404, {})
    if route != "/step":
        return 404, {}
    if body["action"] == "sleep":
        time.sleep(60)
    if body["action"] not in ("add", "wait"):
        return {"crash": (500, "oops"), "garble": (200, {"reward": 1})}.get(
            body["action"], (422, "no such move")
        )
    state = body["state"] | {"count": body["state"]["count"] + 1}
    reached = body["action"] == "add" and state["count"] == state["goal"]
    done = state["count"] == state["goal"]
    return 200, {
        "state": state,
        "obs": state,
        "reward": int(reached),
        "done": done,
        "info": {"reached": reached},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, reply = answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
