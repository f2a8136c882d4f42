risk-due: |
  {{ lead | ping }} **the risk accepted for {{ finding.id }} is due for review** ({{ finding.risk_review_on }}). {{ finding.title }}

  {{ finding.risk | quote }}

  To keep it, write {{ parts.renew_risk(finding.id) }}.
  {% if finding.state == "open" %}To fix it, write {{ words("scout", "start", finding.id) }}.{% endif %}
reminder: |
  {{ finding.engineer | ping }} {{ finding.id }} has waited a day for
  {%- if finding.resume %} a fix. {{ parts.by_hand(finding) }}
  {%- else %} {{ "the go-ahead" if answered else "answers to these questions" }}. When all is said, write {{ words("migrator", "go") }}.
  {%- endif %} I will not remind you again.
delegation-ended: The delegation to {{ name }} has ended. Only {{ lead }} gives orders now.
digest: |
  **Digest for {{ day }}**

  {{ campaigns.overview(running, []) -}}
  {{ parts.waiting(waits) -}}
  {% if risks %}
  - Risks due for the lead's review: {{ risks[:30] | map(attribute="id") | join(", ") }}
  {% endif %}
  {% for row in spent %}
  - Yesterday the {{ row.agent }} used {{ row.tokens | count("token") }}{{ " ($%.2f)" | format(row.cost) if row.cost is not none else "" }}.
  {% endfor %}
