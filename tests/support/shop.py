"""A tiny customer_support benchmark in STATE-Bench's layout, and a model that can play it.

Task n asks to cancel order ORD-n.
"""

import hashlib
import json
import re

from support.server import call, say

HOME = "state_bench/domains/customer_support"
SUMMARY = "The secret solution is to cancel."
PROMPTS = {
    "user_sim_base.md": "Stay in character. Say [TASK_DONE] when served.\n",
    "judge_task_requirements.md": "GRADE in JSON, for $$0.\n$task_summary\n$task_requirements\n$conversation\n",
    "judge_ux_quality.md": "Rate the experience in JSON.\n",
    "judge_ux_quality_user.md": "RATE\n$task_summary\n$conversation\n",
}
RATINGS = {"user_control": 5, "user_effort": 4, "response_density": 3, "ux_score": 1, "reasoning": "Smooth."}


def task_id(n):
    return f"{n}-cancel_order"


def write_data(root, test=2, train=1):
    numbers = range(1, test + train + 1)
    files = {f"{HOME}/prompts/{name}": text for name, text in PROMPTS.items()}
    for n in numbers:
        files[f"{HOME}/tasks/{task_id(n)}.json"] = _task(n)
        files[f"{HOME}/task_envs/{task_id(n)}.json"] = _database(n)
    ids = [task_id(n) for n in numbers]
    files[f"{HOME}/splits/train_test.json"] = {"splits": {"test": ids[:test], "train": ids[test:]}}
    hashes = {
        f"customer_support/{name}": hashlib.sha256(text.encode()).hexdigest()
        for name, text in PROMPTS.items()
    }
    files["state_bench/configs/eval_protocols/gpt54.json"] = {
        "simulator": {"prompt_hashes": {name: value for name, value in hashes.items() if "user_sim" in name}},
        "judge": {
            "reasoning_effort": "high",
            "prompt_hashes": {name: value for name, value in hashes.items() if "judge" in name},
        },
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, indent=2, ensure_ascii=False)
        (root / name).write_text(text, encoding="utf-8", newline="\n")
    return root


def solution(n):
    order = {"order_id": f"ORD-{n}"}
    return [
        ("get_policies", {"topic": "cancellation"}),
        ("cancel_order", order),
        ("cancel_order", order | {"confirm": True}),
    ]


def number_of(request):
    return int(re.search(r"ORD-(\d+)", json.dumps(request.body.get("input") or request.body["messages"]))[1])


def kind_of(request):
    """agent, customer, requirements or ux."""
    if request.role != "judge":
        return request.role
    return "requirements" if "GRADE" in json.dumps(request.body) else "ux"


def findings(*passed_by_id):
    details = [{"id": name, "passed": passed, "reasoning": "So it seems."} for name, passed in passed_by_id]
    return say(json.dumps({"details": details}))


class Model:
    """Plays every role well, except the agent in the `lazy` tasks. A keyword replaces one kind's handler.

    A replacement that returns None leaves that request to the default.
    """

    def __init__(self, lazy=(), **handlers):
        self.lazy, self.handlers = lazy, handlers
        self._chains = {}

    def __call__(self, request):
        kind = kind_of(request)
        return self.handlers.get(kind, lambda request: None)(request) or getattr(self, kind)(request)

    def agent(self, request):
        if previous := request.body.get("previous_response_id"):
            n, step = self._chains[previous]
        else:
            text = json.dumps(request.body.get("input") or request.body["messages"])
            n, step = number_of(request), text.count('"function_call_output"') + text.count('"tool_call_id"')
        self._chains[f"resp_{request.number}"] = n, step + 1
        steps = [] if n in self.lazy else solution(n)
        return call(*steps[step]) if step < len(steps) else say("That is cancelled.")

    def customer(self, request):
        return say("Thanks. [TASK_DONE]")

    def requirements(self, request):
        return findings(("be_polite", True))

    def ux(self, request):
        return say(json.dumps(RATINGS))


def _task(n):
    expected = [
        ("orders", f"ORD-{n}", "status", "cancelled"),
        ("order_items", "ITEM-1", "item_status", "cancelled"),
        ("order_items", "ITEM-1", "refund_amount", 40),
        ("order_items", "ITEM-1", "refund_method", "credit_card"),
    ]
    return {
        "task_id": task_id(n),
        "user_id": "cust_1",
        "now": "2026-03-02T09:00:00",
        "task_type": "cancel_order",
        "opening_message": f"Please cancel ORD-{n}, the café kettle.",
        "task_summary": SUMMARY,
        "user_simulator": {
            "user_sim_context": "You found a cheaper kettle.",
            "known_info": ["You paid by card."],
            "unknown_info": ["Whether it has shipped."],
            "task_rules": ["Accept no fee."],
        },
        "task_requirements": [
            {"id": "be_polite", "kind": "must", "requirement": "Be polite.", "evidence": "conversation"}
        ],
        "state_requirements": [
            dict(zip(("entity_type", "record_key", "field", "expected_value"), row, strict=True))
            for row in expected
        ],
        "task_env_path": f"{HOME}/task_envs/{task_id(n)}.json",
    }


def _database(n):
    kettle = {"product_id": "PROD-1", "name": "Café kettle", "category": "kitchen", "subcategory": "kettle"}
    kettle |= {"price": 40, "warranty_months": 12, "return_window_days": 30, "restocking_fee_pct": 0}
    return {
        "products": [kettle | {"weight_lbs": 2.5, "is_fragile": False}],
        "customers": [{"customer_id": "cust_1", "name": "Zoë Marsh", "email": "zoe@example.com"}],
        "orders": [{"order_id": f"ORD-{n}", "customer_id": "cust_1", "order_date": "2026-03-01T09:00:00"}],
        "order_items": [
            {"item_id": "ITEM-1", "order_id": f"ORD-{n}", "product_id": "PROD-1", "unit_price": 40}
        ],
    }
