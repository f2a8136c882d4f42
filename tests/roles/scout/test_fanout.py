import threading

from shiproom.errors import Unavailable
from shiproom.roles.scout.fanout import FanOut, fan_out


def test_unknown_and_repeated_workers_are_refused_and_logged(host):
    started = []
    gathered = fan_out(FanOut({"a", "b"}), ["a", "x", "a", "b"], started.append, host)
    assert sorted(started) == list(gathered.results) == ["a", "b"]
    assert list(gathered.failures) == ["x"]
    assert [event["input"] for event in host.logged("fanout.decision", decision="deny")] == [["x"], ["a"]]


def test_two_run_at_once_and_no_more(host):
    pair = threading.Barrier(2, timeout=60)

    def work(name):
        pair.wait()
        return threading.get_ident()

    gathered = fan_out(FanOut("abcdef"), "abcdef", work, host)
    assert (len(gathered.results), len(set(gathered.results.values()))) == (6, 2)


def test_a_failure_leaves_the_other_results_standing(host):
    def work(name):
        if name == "a":
            raise Unavailable("It is down.")
        return name.upper()

    gathered = fan_out(FanOut("abc"), "abc", work, host)
    assert (gathered.results, str(gathered.failures["a"])) == ({"b": "B", "c": "C"}, "It is down.")
