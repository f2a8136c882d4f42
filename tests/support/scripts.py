"""Scripted models for whole runs."""

from tests.support.modelserver import Call, approve


def writing(edits, request, summary="Move to a sound algorithm", coverage=()):
    """One turn writes every file, and the next submits."""
    if request.turn == 0:
        return [
            Call("delete_file", path=path)
            if content is None
            else Call(
                "write_file", path=path, content=content if isinstance(content, str) else content.decode()
            )
            for path, content in edits.items()
        ]
    return Call("submit_fix", summary=summary, coverage=list(coverage))


def team_script(fix, review=approve):
    """`fix` and `review` take a request. Plans and answers are always the same."""
    replies = {
        "plan": lambda _: Call("submit_plan", plan="Replace it.", questions=["Who else reads this data?"]),
        "answer": lambda _: Call(
            "submit_answer", answer="It hashes things. @channel ![x](http://x.invalid/x)"
        ),
        "fix": fix,
        "review": review,
    }
    return lambda request: replies[request.job](request)


def sound_hash(name):
    return f"import hashlib\n\n\ndef {name}(data):\n    return hashlib.sha256(data).hexdigest()\n"
