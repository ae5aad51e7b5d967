from pathlib import Path
from types import SimpleNamespace


def get_domain_config(name):
    from state_bench.domains.notebook import TOOL_SCHEMAS, Data, Notebook

    prompts = Path(__file__).parent / "domains" / name / "prompts"

    def build_simulator_prompt(task, data, user_id):
        rules = (prompts / "user_sim_base.md").read_text()
        return f"{rules} {user_id} is {task.user_simulator['personality']} and has {data.notes}"

    return SimpleNamespace(
        name=name,
        env_data_class=Data,
        environment_class=Notebook,
        tool_schemas=TOOL_SCHEMAS,
        write_tool_names=["tag_note", "add_note"],
        agent_system_prompt=f"THEIR {name} AGENT at {{now}} for {{user_id}}\n",
        build_simulator_prompt=build_simulator_prompt,
        max_agent_turns=3,
        check_termination=lambda reply: "[BYE]" in reply,
        prompts_dir=prompts,
        judge_system_prompt="THEIR JUDGE",
    )
