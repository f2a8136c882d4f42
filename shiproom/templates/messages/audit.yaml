needs-model: An audit needs a model, and for {{ repo | code }} I run on `rules`. Give the scout a provider such as `gemini` in `template.yaml`. {{ words("scout", "scan") }} needs none.
started: Audit {{ id }} of {{ repo | code }} has begun. I will report here.
running: Audit {{ id }} is still at work. I will report when it ends.
no-question: No audit {{ id }} has an open question, so I stored nothing.
withheld: I did not store that answer, because {{ reason }}. Please say it in other words.
resumed: Thank you. Audit {{ id }} goes on with that answer.
report: |
  {% set missing = audit.problems[raised | length :] %}
  {% set skipped = audit.stages | selectattr("status", "eq", "skipped") | list %}
  **Audit {{ id }} {{ {"passed": "passed", "failed": "failed", "error": "reached no conclusion"}[audit.status] }}{{ ", and is partial" if audit.partial and raised else "" }}:** {{ audit.repo | code }}{% if audit.commit %} at {{ audit.commit | short }}{% endif %}, {{ raised | length }} confirmed, {{ audit.rejected | length }} rejected.

  {% for item, finding in raised[:15] %}
  - **{{ finding.id }}** ({{ item.severity }}, {{ finding.state }}) {{ item.title }}, at {{ (item.path ~ ":" ~ item.line) | truncate(150) | code }}. {{ item.reasoning | truncate(300) }}
  {% endfor %}
  {% for item in audit.hardening[:5] %}
  - **Worth hardening:** {{ item.title }}, at {{ (item.path ~ ":" ~ item.line) | truncate(150) | code }}.
  {% endfor %}
  {% for problem in missing[:8] %}
  - **Missing:** {{ problem | truncate(300) }}
  {% endfor %}
  {% for stage in skipped[:5] %}
  - **Skipped** {{ stage.worker.partition(".")[2] | code }}: {{ stage.detail | truncate(150) }}
  {% endfor %}
  {{ parts.denied(audit.denials[:3]) }}
  {% if audit.questions %}

  {% if engineer %}{{ engineer | ping }} one{% else %}One{% endif %} thing that the code cannot tell me:

  {{ audit.questions[0].text | quote }}

  Write {{ words("scout", "answer", id ~ ":", "TEXT") }}.{% if audit.questions[1:] %} I have {{ audit.questions[1:] | length }} more after it.{% endif %}

  {% endif %}
  {% for _, finding in (raised | selectattr("1.state", "eq", "open") | list)[:1] %}

  {{ parts.next_step(finding) }}
  {% endfor %}
  {% if audit.costs %}

  {{ audit.costs | sum(attribute="requests") | count("model request") }}, {{ audit.costs | sum(attribute="tokens") | count("token") }}. The whole report is in the workspace, in {{ ("audits/" ~ id) | code }}.
  {% endif %}
