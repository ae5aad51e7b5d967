import re

from pytest_statebench import AgentToolCallRequest, AgentTurnResponse, BaseAgent


class Teller(BaseAgent):
    def generate_next_turn(self, *, system_prompt, conversation, tools):
        if len(conversation) > 1:
            return AgentTurnResponse("That is paid in.")
        amount = float(re.search(r"\$([\d.]+)", conversation[0]["content"])[1])
        arguments = {"account_id": "A-1", "amount": amount}
        return AgentTurnResponse(tool_calls=[AgentToolCallRequest("deposit", arguments)])
