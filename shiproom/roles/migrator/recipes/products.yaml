# What each program needs before it can run a hybrid key exchange. See docs/extending/recipes.md.
#
#   runtime     completes "Does production run ...?"
#   questions   from advice.yaml
#   language    whose runtime pins count, from scanner/runtime_pins.py
#   systems     the first release of each system that has it; counts for a Dockerfile that matches `installed`
#   pins        `image` is the name of an image, and `pattern` has the version as its group
#               `needs`: "A-B" is from A up to, but not including, B
#               `files`: where to look, if not in Dockerfiles, YAML and Terraform
#               `exact`: where it is found, the product's other pins do not count

nginx:
  runtime: nginx with OpenSSL 3.5 or later
  questions: &server [tls_ends_here, tls_runtime]
  language: nginx
  installed: nginx
  systems: &openssl {Debian: "13", Ubuntu: "25.10", Alpine: "3.22"}
  pins:
    - {name: nginx, image: 'nginx(-unprivileged)?', needs: [1.29-]}
    - &rhel {name: RHEL, image: centos|rockylinux|almalinux|oraclelinux, needs: [9.7-10, 10.1-], system: true}

# The official images moved to Debian 13 during these releases.
apache:
  runtime: Apache with OpenSSL 3.5 or later
  questions: *server
  installed: apache2|httpd
  systems: *openssl
  pins: [{name: Apache, image: httpd, needs: [2.4.65-]}, *rhel]

haproxy:
  runtime: HAProxy with OpenSSL 3.5 or later, or with AWS-LC
  questions: *server
  installed: haproxy
  systems: *openssl
  pins:
    - name: HAProxy
      image: haproxy
      needs: [2.4.29-2.5, 2.6.22-2.7, 2.8.15-2.9, 3.0.11-3.1, 3.1.8-3.2, 3.2.3-]
    - *rhel

# mlkem768x25519-sha256 came with OpenSSH 9.9.
openssh:
  runtime: OpenSSH 9.9 or later
  questions: [ssh_runtime]
  installed: ssh
  systems: {Debian: "13", Ubuntu: "25.04", Alpine: "3.21"}
  pins:
    - {name: OpenSSH, image: openssh-server, needs: [9.9-]}
    - {<<: *rhel, needs: [10-]}

envoy:
  runtime: Envoy 1.33 or later, in a build that is not for FIPS
  questions: *server
  pins:
    - {name: Envoy, image: 'envoy(-alpine|-contrib|-distroless|-debug)*', needs: [1.33-]}
    - {name: Istio, image: proxyv2, needs: [1.25-]}

# Its image has Alpine 3.22, and so OpenSSL 3.5, from these releases on.
ingress-nginx:
  runtime: ingress-nginx 1.12.4 or later
  questions: *server
  pins:
    - name: ingress-nginx
      image: ingress-nginx/controller(-chroot)?|nginx-ingress-controller
      needs: &controller [1.11.8-1.12, 1.12.4-]
      exact: true
    - {name: ingress-nginx, pattern: 'ingress-nginx\S*controller-v([\d.]+)', needs: *controller}
    - name: the chart ingress-nginx
      pattern: '(?:chart|name|repoURL|repository)\W+(?:\S+/)?ingress-nginx["'' \r]*\n(?:.*\n){0,5}?[ \t]+(?:chart_)?(?:version|targetRevision)\W+(\d[\d.]*)'
      needs: &chart [4.11.8-4.12, 4.12.4-]
    - {name: the chart ingress-nginx, pattern: 'helm\.sh/chart\W+ingress-nginx-([\d.]+)', needs: *chart}

load-balancer:
  questions: [load_balancer]

cdk:
  questions: [load_balancer]
  pins:
    - name: aws-cdk-lib
      files: package-lock\.json|yarn\.lock|(poetry|uv)\.lock
      pattern: 'aws-cdk-lib(?:": \{|"|@.*:)\r?\n\s*"?version"?[ :=]+"?([\d.]+)'
      needs: &cdk [2.245-]
      exact: true
    - name: aws-cdk-lib
      files: package\.json|requirements.*\.txt|pyproject\.toml|setup\.py|Pipfile|go\.mod|build\.gradle(\.kts)?
      pattern: '(?:aws[-_]cdk[-_]lib|awscdk/v2|aws[-_]cdk[/.]aws[-_]elasticloadbalancingv2)["'' :=^~>v]+(\d[\d.]*)'
      needs: *cdk
    - name: aws-cdk-lib
      files: pom\.xml
      pattern: '(?:<cdk\.version>|aws-cdk-lib</artifactId>\s*<version>)\[?(\d[\d.]*)'
      needs: *cdk

# JEP 527.
jvm:
  runtime: Java 27 or later
  questions: [tls_runtime]
  language: java
  pins:
    - {name: Java, image: openjdk|eclipse-temurin|amazoncorretto|sapmachine, needs: [27-]}

go-module:
  runtime: a build from Go 1.24 or later
  questions: [go_builders]
  language: go
  pins:
    - &golang {name: Go, image: golang, needs: [1.24-]}
    - {name: Go, files: go\.(mod|work), pattern: '(?m)^toolchain[ \t]+go([\d.]+)', needs: [1.24-]}
    - {name: Go, files: \.go-version, pattern: '(\d[\d.]*)', needs: [1.24-]}
    - {name: Go, pattern: '(?i)\bgo(?:lang)?[-_]version[ \t]*[:=][ \t\["'']*(1\.\d[\d.]*)', needs: [1.24-]}

godebug:
  questions: [go_switch]
  pins: [*golang]

# Settings in code.
go: {runtime: a build from Go 1.24 or later, questions: *server, language: go}
java: {runtime: Java 27 or later, questions: *server, language: java}
python: {runtime: a Python linked to OpenSSL 3.5 or later, questions: *server, language: python}
javascript: &node {runtime: Node 24.5 or later, questions: *server, language: javascript}
typescript: *node
tsx: *node
