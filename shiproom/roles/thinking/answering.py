"""A free-text question to the scout or the reviewer. Answering changes nothing."""

from dataclasses import dataclass

from shiproom.models import ModelHooks
from shiproom.roles.guard import mask
from shiproom.roles.thinking.brief import Brief, SessionSummary
from shiproom.roles.thinking.job import ModelSession
from shiproom.roles.tools.base import Function, Prose
from shiproom.roles.tools.reading import READING
from shiproom.roles.tools.running import Scan


class SubmitAnswer(Function):
    """Hand in the answer, to be posted in the room."""

    called = "submit_answer"
    plain_text_is = "answer"
    answer: Prose


@dataclass(frozen=True)
class Answer:
    text: str
    run: SessionSummary


def answer_with_model(brief: Brief, host: ModelHooks, question: str, facts: str = "") -> Answer:
    job = ModelSession("answer", brief, host, [*READING, Scan])
    admitted = job.trail.admit_chat("the question", question)
    if admitted is None:
        denial = " ".join(job.run.denials)
        return Answer(f"{denial} No model saw it. Ask about the code or the findings instead.", job.run)
    result = job.think([SubmitAnswer], question=admitted, facts=job.trail.admit_text("the inventory", facts))
    return Answer(mask(result.answer), job.run)
