"""The security policies of AWS's load balancers, in Terraform, CloudFormation, annotations and the CDK."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from shiproom.roles.migrator.recipes.mappings import add_before, entries_to
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, SourceTree
from shiproom.roles.migrator.recipes.steps import RAISES_FLOOR, Step, not_covered, value_of
from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.model import Use
from shiproom.scanner.settings.entries import Entry

PREFIX = "ELBSecurityPolicy-"
DEFAULT = f"{PREFIX}2016-08"
# Each policy's hybrid successor, which has the same suites for TLS 1.2. The first row that fits counts.
SUCCESSORS = {
    r"TLS13-1-[01](-FIPS)?(-PQ)?-[\d-]+": r"TLS13-1-2-Ext2\1-PQ-2025-09",
    r"(TLS13-1-[23](?:-Res|-Ext\d)?(?:-FIPS)?)-202[13]-0[46]": r"\1-PQ-2025-09",
    r"TLS-1-2-2017-01": "TLS13-1-2-Ext1-PQ-2025-09",
    r"FS-1-2-Res-2020-10": "TLS13-1-2-Res-PQ-2025-09",
    # None has both forward secrecy alone and the CBC suites with SHA-1, so those suites go.
    r"FS-.*": "TLS13-1-2-PQ-2025-09",
    r"TLS-1-[012](-Ext)?-201[578]-\d\d|201[56]-\d\d": "TLS13-1-2-Ext2-PQ-2025-09",
}
LOSES_SUITES = re.compile(r"FS-(?!1-2-Res)")
# A Classic Load Balancer shares these names, and has no TLS 1.3.
SHARED_WITH_CLASSIC = re.compile(r"(TLS-1-[12]-)?201[5-7]-\d\d")
CLASSIC = re.compile(
    rb'Reference-Security-Policy|SSLReferencePolicy|"aws_elb"|ElasticLoadBalancing::LoadBalancer'
)
NETWORK = re.compile(rb"aws-load-balancer-type\W+(nlb|external)|loadBalancerClass\W+\S*nlb")
# The key that shows a listener to speak TLS, and the one that sets its policy.
BESIDE = {
    "protocol": "ssl_policy",
    "Protocol": "SslPolicy",
    "alb.ingress.kubernetes.io/certificate-arn": "alb.ingress.kubernetes.io/ssl-policy",
}


def is_policy(use: Use) -> bool:
    return PREFIX in use.snippet or is_constant(use)


def is_constant(use: Use) -> bool:
    return use.language == "cdk" and use.api == "SslPolicy"


def rewrite(repository: SourceTree, use: Use) -> list[Step]:
    source = repository.source(use.path)
    value, constants = value_of(source, use), rule_file("policies")["cdk"]["SslPolicy"]
    old = constants[value.text] if is_constant(use) else value.text or DEFAULT
    new = _successor(old, use)
    if is_constant(use):
        edit = replace(value, text=next(name for name, policy in constants.items() if policy == new))
    elif value.text:
        _rule_out_classic(repository, use, old)
        _require_allowed(source, old, new)
        edit = replace(value, text=new)
    else:
        edit = _add_policy(source, use, new)
    suites = "drops its CBC suites with SHA-1" if LOSES_SUITES.search(old) else "keeps its sound suites"
    words = f"replace {old} with {new}, which offers ML-KEM and {suites}"
    return [Step(edit, words), *([Step(edit, RAISES_FLOOR)] if use.status != "vulnerable" else [])]


def _successor(policy: str, use: Use) -> str:
    for pattern, successor in SUCCESSORS.items():
        if match := re.fullmatch(pattern, policy.removeprefix(PREFIX)):
            return PREFIX + match.expand(successor)
    raise NotMechanical(f"no hybrid policy is known to match the one at {use.path}:{use.line}")


def _rule_out_classic(repository: SourceTree, use: Use, policy: str) -> None:
    if not SHARED_WITH_CLASSIC.fullmatch(policy.removeprefix(PREFIX)):
        return
    data, folder = repository.source(use.path).data, posixpath.dirname(use.path)
    # A Terraform variable may be used anywhere in its module.
    is_variable = use.path.endswith((".tf", ".tfvars")) and b'resource "' not in data
    module = [
        p for p in repository.paths if is_variable and posixpath.dirname(p) == folder and p.endswith(".tf")
    ]
    document = next(each for each in _documents(data) if each[1] > use.start_byte)
    is_service = "negotiation-policy" in use.api and not NETWORK.search(data, *document)
    if is_service or any(CLASSIC.search(repository.source(path).data) for path in (use.path, *module)):
        raise NotMechanical(
            f"{use.path}:{use.line} may be for a Classic Load Balancer, which has no hybrid policy"
        )


def _documents(data: bytes) -> Iterator[tuple[int, int]]:
    cuts = [0, *(match.start() for match in re.finditer(rb"(?m)^---", data)), len(data)]
    return pairwise(cuts)


def _require_allowed(source: EditableFile, old: str, new: str) -> None:
    """A variable or a parameter may list the values that it takes."""
    for check in re.finditer(
        rb"\bvalidation\s*\{[^}]*|AllowedValues\W+(?:ELBSecurityPolicy-\S+\W*)+", source.data
    ):
        if old.encode() in check[0] and new.encode() not in check[0]:
            line = source.data.count(b"\n", 0, check.start()) + 1
            raise NotMechanical(f"{source.path}:{line} lists the policies that are allowed, without {new}")


def _add_policy(source: EditableFile, use: Use, policy: str) -> Edit:
    entries = entries_to(source, use)
    for parent, entry in _descendants(entries[-1] if entries[-1].children else entries[-2]):
        # A listener that is HTTPS only in some cases would refuse a policy in the others.
        is_plain = re.match(
            rb"""\w+\W+(HTTPS|TLS)\b["', \t\r]*(#|//|\n|\}|"|$)""", source.data[entry.start :]
        )
        if entry.key in BESIDE and (is_plain or "/" in entry.key):
            return add_before(source, parent, entry, BESIDE[entry.key], policy)
    raise not_covered(use)


def _descendants(resource: Entry) -> Iterator[tuple[Entry, Entry]]:
    """With each one's parent. A listener's actions have a protocol of their own, and are left out."""
    for entry in resource.children:
        yield resource, entry
        if entry.key in ("Properties", "metadata", "annotations"):
            yield from _descendants(entry)
