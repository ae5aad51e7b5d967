from state_bench.client import LLMClient, PooledLLMClient
from state_bench.schemas import as_json


class UserSimulator:
    def __init__(self, client: LLMClient | PooledLLMClient, system_prompt):
        self.client, self.system = client, {"role": "system", "content": system_prompt}

    def respond(self, transcript):
        user = {"role": "user", "content": as_json(transcript)}
        return self.client.complete_chat(messages=[self.system, user]).strip()
