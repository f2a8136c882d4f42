from collections import Counter

import pytest

from shiproom.chat.phrases import ANY_ROLE, PHRASES, phrases_for
from shiproom.roles.registry import JOB_KINDS, ROLES, handler_for
from shiproom.workflow.job_kinds import WORK


@pytest.mark.parametrize("role", ROLES)
def test_a_role_answers_exactly_the_verbs_that_its_help_lists(role):
    assert all(callable(handler_for(role, phrase.verb)) for phrase in phrases_for(role))
    # `ship all` is read only to be refused, with the words that would work.
    assert set(ROLES[role].commands) - {"ship-all"} == {
        phrase.verb for phrase in PHRASES if phrase.role == role
    }
    assert {phrase.role for phrase in PHRASES} <= {ANY_ROLE, *ROLES}


def test_each_kind_of_job_belongs_to_one_role():
    assert max(Counter(kind for role in ROLES.values() for kind in role.jobs).values()) == 1
    assert {kind: JOB_KINDS[kind].role for kind in WORK} == WORK
