"""A checkout's two judges, behind our judge's interface."""

from typing import Any

from pytest_statebench.clients.llm import ModelClient
from pytest_statebench.judges import Finding, Ratings, UnusableReply
from pytest_statebench.protocols.official.domain import CheckoutDomain
from pytest_statebench.records.diff import StateDiff
from pytest_statebench.records.task import Task
from pytest_statebench.records.transcript import Json, Transcript, calls_in, plain


class CheckoutJudge:
    def __init__(self, client: ModelClient, domain: CheckoutDomain, effort: str | None) -> None:
        self._client, self._domain, self._effort = client, domain, effort
        self._scoring = domain.checkout.scoring

    def check_requirements(self, task: Task, conversation: Transcript, diff: StateDiff) -> list[Finding]:
        verdict = self._ask(
            self._scoring.TaskRequirementsJudge, task, conversation, self._domain.their_diff(diff)
        )
        findings = [Finding.model_validate(item) for item in verdict.details or ()]
        answered = sorted(finding.id for finding in findings) == sorted(task.requirement_ids)
        if answered and verdict.score != all(finding.passed for finding in findings):
            raise UnusableReply(f"the checkout's verdict, {verdict.score}, does not follow from its findings")
        return findings

    def rate_experience(self, task: Task, conversation: Transcript) -> Ratings:
        """Only the ratings are taken. The total that comes with them is the model's, with no penalty."""
        rated = self._ask(self._scoring.UXQualityJudge, task, conversation)
        return Ratings.model_validate(rated, from_attributes=True)

    def _ask(self, judge_class: Any, task: Task, conversation: Transcript, *more: object) -> Any:
        witness, config = _Witness(self._client), self._domain.config
        judge = judge_class(
            client=witness,
            prompts_dir=config.prompts_dir,
            system_prompt=config.judge_system_prompt,
            reasoning_effort=self._effort,
        )
        # Through JSON, because STATE-Bench judges the transcript that it has saved.
        transcript = plain(conversation)
        answer = judge.evaluate(self._domain.their_task(task), transcript, calls_in(transcript), *more)
        if answer is None:
            raise witness.error or UnusableReply(f"the checkout's {judge_class.__name__} could not read it")
        return answer


class _Witness:
    """The client for one question. Their judges turn every exception into None, so it keeps the cause."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client
        self.error: Exception | None = None

    def complete_json(self, **request: Any) -> Json:
        try:
            return self._client.complete_json(**request)
        except Exception as error:
            self.error = error
            raise
