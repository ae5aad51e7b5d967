"""Count up to a goal, on OpenEnv's own server with its default of one session. It prints its port."""

import socket
import time

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_app
from pydantic import field_validator


class Add(Action):
    amount: int

    @field_validator("amount")
    @classmethod
    def _small(cls, amount):
        if amount > 9:
            raise ValueError("at most 9")
        return amount


class Count(Observation):
    count: int
    goal: int


class Counter(Environment):
    def reset(self, seed=None, episode_id=None, goal=1, goals=1, hint=None):
        self.count, self.goal, self.rounds = 0, goal, int(goals)
        return Count(count=0, goal=goal)

    def step(self, action, timeout_s=None, **ignored):
        if action.amount == -1:
            raise ValueError("illegal move")
        if action.amount == -4:
            raise ConnectionRefusedError(111, "Connection refused")
        if action.amount == -2:
            return Count(count="many", goal=self.goal)
        if action.amount == -3:
            time.sleep(1.5)
        self.count += action.amount
        reward = float(self.count == self.goal)
        return Count(count=self.count, goal=self.goal, reward=reward, done=self.count >= self.goal)

    @property
    def state(self):
        return State()


listener = socket.create_server(("127.0.0.1", 0))
app = create_app(Counter, Add, Count)
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
