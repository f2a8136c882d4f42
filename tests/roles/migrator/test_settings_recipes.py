"""Changes to deployment settings. «old|new» marks each; every other byte must stay."""

import pytest

from tests.support.fixes import NEW_OPENSSH, answers, both_sides, fixed, proposal_for

H, K = "X25519MLKEM768", "mlkem768x25519-sha256"
ELB, EXT2 = "ELBSecurityPolicy-", "TLS13-1-2-Ext2-PQ-2025-09"
ENVOY = 'typed_config:\n  "@type": tls.v3.%sTlsContext\n  common_tls_context:\n    tls_params:%s'
CONFIG_MAP = "kind: ConfigMap\nmetadata: {name: ingress-nginx-controller}\ndata:\n"
LISTENER = 'resource "aws_lb_listener" "a" {\n  load_balancer_arn = aws_lb.a.arn\n%s}\n'
SERVICE = "kind: Service\nmetadata:\n  annotations:\n    service.beta.kubernetes.io/aws-load-balancer-"
MAIN = {"main.go": 'package main\n\nimport "crypto/tls"\n\nfunc main() { tls.Dial("tcp", "a:1", nil) }\n'}
CASES = {
    "sshd_config": f"Port 22\nKexAlgorithms «|{K},»curve25519-sha256,diffie-hellman-group16-sha512 # ours\n",
    "ssh_config": f'Host a\n\tkexalgorithms="^«|{K},»ecdh-sha2-nistp256"\nHost b\n KexAlgorithms «|{K},»'
    f"curve25519-sha256«,{K}|»\n",
    "httpd.conf": "SSLProtocol all -SSLv3«| -TLSv1 -TLSv1.1»\nSSLProxyProtocol -all +TLSv1.2«| +TLSv1.3»\n"
    f'SSLOpenSSLConfCmd Curves "«|{H}:»X25519"\nSSLOpenSSLConfCmd «ECDHParameters |Curves {H}:»secp384r1\n'
    "SSLCipherSuite «RC4-SHA:|»ECDH+AESGCM«:ECDH+3DES|»:!aNULL\n",
    "haproxy.cfg": f"global\n  ssl-default-bind-curves «|{H}:»X25519:P-256\n"
    "«  ssl-default-server-options no-tlsv13\n|»  ssl-default-bind-options no-sslv3« no-tlsv13|»\n"
    "frontend a\n  bind :443 ssl ssl-min-ver TLSv1.«0|2» ssl-max-ver TLSv1.«2|3»\n"
    "  bind :444 ssl «force-tlsv12|ssl-min-ver TLSv1.2» crt a.pem\n",
    "ecdhe.cfg": f"frontend a\n  bind :443 ssl «ecdhe |curves {H}:»secp384r1 crt a.pem\n",
    "default.conf": f"ssl_ecdh_curve DEFAULT«:-{H}|»;\n",
    "draft.conf": f"ssl_ecdh_curve «X25519Kyber768Draft00|{H}»:X25519;\n",
    "later.conf": f"ssl_ecdh_curve «X25519:{H}|{H}:X25519»;\n",
    "envoy.yaml": ENVOY % ("Downstream", f"\n      ecdh_curves:\n«|      - '{H}'\n»      - 'X25519'\n"),
    "client.yaml": ENVOY
    % ("Upstream", f"\n«|      tls_maximum_protocol_version: TLSv1_3\n»      ecdh_curves: [«|{H}, »P-256]\n"),
    "ceiling.yaml": ENVOY
    % (
        "Downstream",
        f" {{«|ecdh_curves: [{H}, X25519, P-256], »tls_maximum_protocol_version: TLSv1_«2|3», "
        "tls_minimum_protocol_version: TLSv1_«0|2»}\n",
    ),
    "joined.yaml": ENVOY % ("Downstream", f"\n      ecdh_curves:\n      - «|{H}:»X25519:P-256\n"),
    "order.yaml": ENVOY % ("Downstream", f"\n      ecdh_curves: [«X25519, {H}|{H}, X25519»]\n"),
    "envoy.json": '{"tlsParams": {\n«|  "tlsMaximumProtocolVersion": "TLSv1_3",\n»'
    f'  "ecdhCurves": [\n«|    "{H}",\n»    "X25519"\n  ]\n}}}}\n',
    "embedded.yaml": "kind: ConfigMap\ndata:\n  envoy.yaml: |\n    tls_params:\n"
    f"«|      ecdh_curves: [{H}, X25519, P-256]\n»      tls_maximum_protocol_version: TLSv1_«2|3»\n",
    "ingress.yaml": f'{CONFIG_MAP}  ssl-ecdh-curve: "«|{H}:»X25519"\n  ssl-protocols: TLSv1.2«| TLSv1.3»\n',
    "values.yaml": f"controller:\n  config:\n    ssl-ecdh-curve: «|{H}:»secp384r1\n",
    "main.tf": LISTENER % f'  ssl_policy = "{ELB}TLS13-1-2-Res-«2021-06|PQ-2025-09»"\n',
    "fips.tf": LISTENER % f'  ssl_policy = "{ELB}TLS13-1-«1-FIPS-2023-04|2-Ext2-FIPS-PQ-2025-09»"\n',
    "unset.tf": LISTENER % f'«|  ssl_policy        = "{ELB}{EXT2}"\n»  protocol          = "HTTPS"\n',
    "variables.tf": f'variable "ssl_policy" {{\n  default = "{ELB}«2016-08|{EXT2}»"\n}}\n',
    "stack.yaml": "Resources:\n  A:\n    Type: AWS::ElasticLoadBalancingV2::Listener\n    Properties:\n"
    f"«|      SslPolicy: {ELB}{EXT2}\n»      Protocol: HTTPS\n",
    "alb.yaml": "kind: Ingress\nmetadata:\n  annotations:\n"
    f"«|    alb.ingress.kubernetes.io/ssl-policy: {ELB}{EXT2}\n»"
    "    alb.ingress.kubernetes.io/certificate-arn: a\n",
    "nlb.yaml": f"{SERVICE}ssl-negotiation-policy: {ELB}«TLS-1-2-2017-01|TLS13-1-2-Ext1-PQ-2025-09»\n"
    "    service.beta.kubernetes.io/aws-load-balancer-type: external\n",
    "stack.ts": "import { SslPolicy } from 'aws-cdk-lib/aws-elasticloadbalancingv2';\n"
    "export const a = { sslPolicy: SslPolicy.«RECOMMENDED_TLS|TLS13_12_PQ» };\n",
    "Dockerfile": "FROM scratch\nENV GODEBUG=http2client=0,tlskyber=«0|1»,tlsmlkem=«0|1»\n",
    "pod.yaml": "env:\n- name: GODEBUG\n  value: tlsmlkem=«0|1»\n",
    "switch.go": "«//go:debug tlsmlkem=0\n|»package main\n",
    "switch/go.mod": "module a\n\ngo 1.25\n\ngodebug (\n«\ttlsmlkem=0\n|»\tdefault=go1.«22|24»\n)\n",
    "go.mod": "module a\n\ngo «1.21|1.24.0»\n«\ntoolchain go1.24.0\n|»",
    "run.sh": f"java -Djdk.tls.namedGroups=«|{H},»x25519 -Dhttps.protocols=«|TLSv1.3,»TLSv1.2 -jar a.jar\n",
    "compose.yml": f'environment:\n  JAVA_TOOL_OPTIONS: -Xmx1g -Djdk.tls.namedGroups="«|{H},»x25519"\n',
}


def files_for(path, others=None):
    return {path: both_sides(CASES[path])[0], **(MAIN if path == "go.mod" else {}), **(others or {})}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["", "crlf"])
@pytest.mark.parametrize("path", CASES)
def test_only_the_setting_changes(path, saved, tmp_path):
    before, after = map(saved, both_sides(CASES[path]))
    assert fixed(tmp_path, {**files_for(path), path: before}) == {path: after}


def image(name):
    return {"k8s/pod.yaml": f"containers:\n- name: a\n  image: {name}\n"}


CHART = "dependencies:\n- name: ingress-nginx\n  repository: https://a.invalid\n  version: %s\n"
LOCK = '{"packages": {"node_modules/aws-cdk-lib": {\n  "version": "%s"}}}'


@pytest.mark.parametrize(
    ("path", "others", "old", "new", "pin"),
    [
        ("sshd_config", {"Dockerfile": "FROM ubuntu:%s\nRUN apt install ssh\n"}, "24.04", "25.04", ":1 pins"),
        ("httpd.conf", {"Dockerfile": "ARG V=%s\nFROM httpd:${V}\n"}, "2.4.57", "2.4", ":2 pins Apache"),
        ("haproxy.cfg", image("haproxy:%s"), "2.9", "2.8-alpine", "pod.yaml:3 pins HAProxy"),
        ("haproxy.cfg", image("haproxy:%s"), "lts-bookworm", "3.2.1-alpine3.22", "pod.yaml:3 pins Debian"),
        ("haproxy.cfg", {"a/Dockerfile": "FROM rockylinux:%s\nRUN dnf install haproxy"}, "8", "10", "RHEL"),
        ("later.conf", image("nginx:%s"), "1.25-alpine", "latest", "pins nginx"),
        ("envoy.yaml", image("envoyproxy/envoy:%s"), "distroless-v1.28.1", "v1.34-latest", "pins Envoy"),
        ("envoy.yaml", {"v.yaml": "image:\n  repository: a/envoy\n  tag: %s\n"}, "v1.9", "v1.33", "yaml:3"),
        ("ingress.yaml", image("a.invalid/ingress-nginx/controller:%s"), "v1.12.3", "v1.11.8", "1.12.4"),
        ("values.yaml", {"Chart.yaml": CHART}, "4.7.1", "4.13.0", "Chart.yaml:4 pins the chart"),
        ("stack.ts", {"package.json": '{"aws-cdk-lib": "^%s"}'}, "2.100.0", "2.245.0", "pins aws-cdk-lib"),
        (
            "stack.ts",
            {"package.json": '{"aws-cdk-lib": "^2.1.0"}', "package-lock.json": LOCK},
            "2.244.0",
            "2.250.0",
            "package-lock.json:2 pins",
        ),
        (
            "run.sh",
            {"Dockerfile": "FROM eclipse-temurin:%s\n", "pom.xml": "<release>17</release>"},
            "21-jre",
            "27-jre",
            "Dockerfile:1 pins Java",
        ),
        ("go.mod", {"Dockerfile": "FROM golang:%s\nFROM scratch\n"}, "1.22", "1.25", "Dockerfile:1 pins Go"),
        ("go.mod", {".github/workflows/a.yml": "go-version: '%s'\n"}, "1.21", "1.x", "a.yml:1 pins Go"),
    ],
)
def test_it_declines_and_names_a_pin_that_is_too_old(path, others, old, new, pin, tmp_path):
    def declined(version):
        pinned = {name: text.replace("%s", version) for name, text in others.items()}
        return proposal_for(tmp_path, files_for(path, pinned), answers=NEW_OPENSSH).declined

    assert pin in declined(old) and old in declined(old)
    assert not declined(new)


def test_the_pins_of_another_program_or_service_do_not_count(tmp_path):
    files = {
        "edge/haproxy.cfg": both_sides(CASES["haproxy.cfg"])[0],
        "edge/compose.yml": "a:\n  image: haproxy:3.2\n  # image: haproxy:1.8\nb:\n  image: a:bookworm\n",
        "old/Dockerfile": "FROM haproxy:1.8\n",
        "Dockerfile": "FROM debian:12\n",
    }
    assert not proposal_for(tmp_path, files).declined


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"ssh_config": "Host a\n KexAlgorithms +diffie-hellman-group14-sha256\n"}, "some peer may need it"),
        ({"ssh_config": "KexAlgorithms -mlkem*,sntrup*\n"}, "takes the hybrids out"),
        ({"a.cfg": "bind :1 ssl curves P-256\nbind :2 ssl ecdhe secp384r1\n"}, "`curves` may override"),
        ({"a.yaml": "nginx.ingress.kubernetes.io/ssl-protocols: TLSv1.2\n"}, "ignores the annotation"),
        (
            {"a.j2": "{% if a %}\nssl_protocols TLSv1;\n{% else %}\nssl_protocols TLSv1.3;\n"},
            "several choices",
        ),
        ({"a.tf": LISTENER % f'ssl_policy = a ? "{ELB}2016-08" : "{ELB}{EXT2}"\n'}, "several choices"),
        ({"a.conf": "ssl_ciphers RC4-SHA:!aNULL;\n"}, "only broken suites"),
        ({"a.yaml": f"{SERVICE}ssl-negotiation-policy: {ELB}TLS-1-2-2017-01\n"}, "Classic Load Balancer"),
        (files_for("variables.tf", {"elb.tf": 'resource "aws_elb" "a" {}\n'}), "Classic Load Balancer"),
        ({"a.tf": LISTENER % f'ssl_policy = "{ELB}TLS13-1-3-RFC9151-FIPS-2023-07"\n'}, "no hybrid policy"),
        (
            {"a.yaml": f"SslPolicy:\n  Default: {ELB}2016-08\n  AllowedValues: [{ELB}2016-08]\n"},
            "a.yaml:3 lists the policies",
        ),
        (
            {"a.yaml": "tls_params:\n  compliance_policies: [A]\n  ecdh_curves: [P-256]\n"},
            "compliance policy",
        ),
        ({"a.sh": "java -Dhttps.protocols=TLSv1.2 -Dhttps.cipherSuites=TLS_A A\n"}, "no suite of TLS 1.3"),
        ({"go.mod": "module a\ngo 1.21\ntoolchain go1.22.3\n", **MAIN}, "go.mod:3 pins Go to 1.22.3"),
        ({"go.mod": "module a\ngo 1.16\nrequire b v1.0.0\n", **MAIN}, "go mod tidy"),
        (files_for("go.mod", {"b/go.mod": "module b\ngo 1.21\nreplace a => ../\n"}), "b/go.mod builds this"),
        ({"Dockerfile": "FROM node:20\n", "a.js": "require('https');\n"}, "must name a newer Node"),
    ],
)
def test_it_declines_what_is_not_mechanical(files, reason, tmp_path):
    assert reason in proposal_for(tmp_path, files).declined


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("httpd.conf", {"tls_old_peers": "Yes"}),
        ("pod.yaml", {"go_switch": "Yes"}),
        ("main.tf", {"load_balancer": "No"}),
    ],
)
def test_an_answer_stops_it(path, answer, tmp_path):
    assert not proposal_for(tmp_path, files_for(path), answers=answers(**answer)).edits


def test_openssh_is_not_changed_without_an_answer(tmp_path):
    proposal = proposal_for(tmp_path, files_for("sshd_config"))
    assert not proposal.edits and "lock you out" in proposal.declined
