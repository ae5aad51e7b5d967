"""Exports and the factory in the trainers' own code. It runs only after `pip install trl`, and needs no network."""

import json
import re
from pathlib import Path

import pytest

import pytest_statebench as sb
from pytest_statebench.cli import main
from pytest_statebench.domains import BUILT_IN, find_world

from support.shared import CHECKOUT

trl = pytest.importorskip("trl")
datasets, tokenizers, torch, transformers = map(
    pytest.importorskip, ["datasets", "tokenizers", "torch", "transformers"]
)

TEMPLATES = Path(trl.__file__).parent / "chat_templates"
SCRIPTS = dict(
    re.findall(
        r'```python title="(.*?)"\n(.*?)```', (CHECKOUT / "docs/training.md").read_text("utf-8"), re.DOTALL
    )
)
SMALL = {"max_steps": 2, "use_cpu": True, "bf16": False, "logging_steps": 1, "save_strategy": "no"}


@pytest.fixture(autouse=True)
def _modest(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    torch.set_num_threads(1)


@pytest.fixture
def flags():
    return []


@pytest.fixture
def examples(flags):
    """Writes train.jsonl, from some tasks of every domain."""
    for name in BUILT_IN:
        tasks = sb.load_domain(name).task_ids("train")[:8]
        sb.run_bench(name, "reference", control_mode="push", tasks=tasks, output_dir=f"outputs/{name}")
    assert main(["export-train", "outputs", "--format=chat", "--output=train.jsonl", *flags]) == 0
    return [json.loads(line) for line in Path("train.jsonl").read_bytes().splitlines()]


@pytest.fixture
def tokenizer(examples):
    """With Qwen's chat template, and a vocabulary made from the export."""
    pieces = tokenizers.ByteLevelBPETokenizer()
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    pieces.train_from_iterator(map(json.dumps, examples), vocab_size=2000, special_tokens=specials)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer,
        bos_token=specials[0],
        pad_token=specials[0],
        eos_token=specials[2],
        chat_template=(TEMPLATES / "qwen2_5.jinja").read_text("utf-8"),
    )


@pytest.fixture
def model(tokenizer):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 16, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 1, "num_key_value_heads": 1}
    return transformers.Qwen2ForCausalLM(
        transformers.Qwen2Config(vocab_size=len(tokenizer), **sizes, **heads)
    )


@pytest.fixture
def train(monkeypatch, model, tokenizer):
    """Runs a script of the manual, with the tiny model in place of the one that it names."""

    def train(script, method, **options):
        real_trainer, real_config, made = (
            getattr(trl, f"{method}Trainer"),
            getattr(trl, f"{method}Config"),
            [],
        )

        def trainer(**given):
            made.append(real_trainer(**given | {"model": model, "processing_class": tokenizer}))
            return made[0]

        monkeypatch.setattr(trl, f"{method}Trainer", trainer)
        monkeypatch.setattr(
            trl, f"{method}Config", lambda folder, **given: real_config(folder, **given | SMALL | options)
        )
        exec(SCRIPTS[script], {})
        assert made[0].state.global_step == 2
        return made[0]

    return train


@pytest.mark.parametrize(
    ("template", "flags"), [("qwen2_5", []), ("mistral_medium_3_5", []), ("llama3_1", ["--single-calls"])]
)
def test_an_export_loads_unchanged_and_renders(examples, tokenizer, template):
    loaded = list(datasets.load_dataset("json", data_files="train.jsonl", split="train"))
    assert loaded == examples
    tokenizer.chat_template = (TEMPLATES / f"{template}.jinja").read_text("utf-8")
    for example in loaded:
        text = tokenizer.apply_chat_template(example["messages"], tools=example["tools"], tokenize=False)
        calls = [call["function"] for one in example["messages"] for call in one.get("tool_calls", ())]
        expected = [message["content"].strip() for message in example["messages"]]
        expected += [json.dumps(call["arguments"], ensure_ascii=False) for call in calls]
        expected += [tool["function"]["name"] for tool in example["tools"]]
        # Llama's template quotes a tool's result.
        quoted = {part: json.dumps(part, ensure_ascii=False) for part in expected}
        assert [part for part in expected if part not in text and quoted[part] not in text] == []


def test_the_sft_trainer_learns_from_the_agents_messages_alone(train, tokenizer):
    trainer = train("sft.py", "SFT", per_device_train_batch_size=1)
    assert trainer.state.log_history[0]["grad_norm"] > 0
    batch = trainer.data_collator([trainer.train_dataset[0]])
    learned = tokenizer.decode(batch["labels"][batch["labels"] >= 0])
    assert "<tool_call>" in learned
    assert "<tool_response>" not in learned


@pytest.mark.parametrize("domain", BUILT_IN)
def test_transformers_reads_each_tools_own_schema(domain):
    env = sb.trl_environment(domain)()
    for tool in find_world(domain).tools:
        read = transformers.utils.get_json_schema(getattr(env, tool.name))["function"]
        read["parameters"].setdefault("required", [])
        assert {"type": "function", **read} == tool.schema()


GROUP_OF_TWO = {"per_device_train_batch_size": 2, "num_generations": 2, "shuffle_dataset": False}


def test_the_grpo_trainer_fails_a_model_that_babbles(train):
    trainer = train("grpo.py", "GRPO", **GROUP_OF_TWO, max_completion_length=8)
    assert [(env.result.verdict, env.result.tool_calls) for env in trainer.environments] == [("fail", 0)] * 2
    assert [entry["reward"] for entry in trainer.state.log_history[:2]] == [0, 0]


def reference_replies(task_id):
    """The reference's steps, as Qwen writes tool calls."""
    env = sb.make_env("statebench")
    state, obs = env.reset({"domain": "travel", "task": task_id})
    while state is not None:
        action = env.optimal_action(obs)
        calls = action["tool_calls"] or [{"name": "tell_customer", "arguments": {"message": action["text"]}}]
        yield "\n".join(f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls)
        state, obs, *_ = env.step(state, action)
    yield "Done."


def test_the_grpo_trainer_plays_whole_conversations_and_prefers_the_pass(train, model, tokenizer):
    """A random model calls no tool, so its sampling is replaced: one of each group solves the task."""
    replies = iter(
        [reply for one in sb.load_domain("travel").task_ids("train")[:2] for reply in reference_replies(one)]
    )

    def generate(input_ids, **options):
        texts = [f"{text}<|im_end|>" for text in [next(replies), "No."][: len(input_ids)]]
        new = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")["input_ids"]
        return torch.cat([input_ids, new], dim=1)

    model.generate = generate
    trainer = train("grpo.py", "GRPO", **GROUP_OF_TWO)
    assert [env.result.verdict for env in trainer.environments] == ["pass", "fail"]
    assert next(replies, None) is None
    for entry in trainer.state.log_history[:2]:
        assert 0.5 <= entry["reward"] <= 0.625
        assert (entry["tools/failure_frequency"], entry["grad_norm"] > 0) == (0, True)
