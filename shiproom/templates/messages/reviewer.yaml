card: |
  **{{ finding.id }} is approved at {{ verdict.commit | short }}.** {{ finding.title }}

  {% if attached %}
  It changes {{ parts.names(proposal.paths) }}. The diff is attached.
  {% else %}
  {{ proposal.diff | fence("diff") }}
  {% endif %}
  {% if proposal.commits %}

  That is the branch's **net change**, which is what was reviewed and is signed. The ship keeps its commits, which were not reviewed or tested one by one:

  {% for commit in proposal.commits[-25:] %}
  - {{ commit.id | short }} {{ commit.subject | truncate(60) }} ({{ commit.author | truncate(30) }})
  {% endfor %}
  {% if proposal.commits | length > 25 %}
  - **{{ proposal.commits | length - 25 }} more** before these: {{ ("git log " ~ proposal.base[:12] ~ ".." ~ proposal.tip[:12]) | code }}
  {% endif %}
  {% endif %}

  | Check | Result |
  |---|---|
  {% for check in verdict.checks %}
  | {{ check.name }} | {{ "passed" if check.status == "passed" else "not run" }}: {{ check.detail | truncate(300) | cell }} |
  {% endfor %}

  {% if verdict.checks | selectattr("name", "eq", "ci") | list %}
  - **The forge's CI stood in** for our own test run, so the checks marked “not run” give no assurance.
  {% endif %}
  {% for constraint in constraints %}
  - **{{ constraint.id }}** ({{ constraint.author }}): {% if constraint.question %}“{{ constraint.question | truncate(160) }}” {% endif %}{{ constraint.text | truncate(240) }} — {% if constraint.number in verdict.coverage %}tested by {{ verdict.coverage[constraint.number] | truncate(120) | code }}{% else %}**untested**{% endif %}

  {% endfor %}
  {% for question in unanswered[:10] %}
  - **Unanswered:** {{ question | truncate(200) }}
  {% endfor %}
  {% for waiver in waivers[:10] %}
  - **Waived** by {{ waiver.by }}: {{ waiver.test | code }}
  {% endfor %}
  {% for line in dependencies[:20] %}
  - **Dependency:** {{ line | truncate(200) | code }}
  {% endfor %}
  {% if dependencies | length > 20 %}
  - **{{ dependencies | length - 20 }} more dependencies** change; the diff has them.
  {% endif %}
  {{ parts.denied(proposal.denials + verdict.denials) -}}
  {% if verdict.before or verdict.after %}
  - **Cryptography:** {{ verdict.before | join(", ") | truncate(400) or "none" }} → {{ verdict.after | join(", ") | truncate(400) or "none" }}
  {% endif %}
  - **Stays classical:** {{ verdict.classical | join("; ") | truncate(600) or "nothing in the changed files" }}
  - **Written by** {{ proposal.author }}{% if proposal.model %} with {{ proposal.model | code }}{% elif proposal.written_by == "rules" %}, from a recipe{% endif %}.
  - **Reviewed by** {{ verdict.reviewer }}{{ ", who took over from " ~ takeover if takeover else "" }}
  {%- if not verdict.model %}, with the fixed checks alone: no model {{ "reviewed" if advice else "read" }} this change.
  {% elif verdict.model == proposal.model %} with {{ verdict.model | code }}, **the same model that wrote it**: {{ verdict.summary | truncate(600) }}
  {% else %} with {{ verdict.model | code }}: {{ verdict.summary | truncate(600) }}
  {% endif %}
  {{ parts.advised(advice) }}

  {{ card_line }}
  {{ lead | ping }} to ship it, write {{ words("shipper", "ship", finding.id, commit_words) }}
notice: |
  **{{ finding.id }} is approved**; its card is in {{ link }}. {{ words("shipper", "ship", finding.id, commit_words) }} works here too.

  {{ card_line }}
changes: |
  **Changes requested on {{ finding.id }}** at {{ verdict.commit | short }}.

  {% for objection in verdict.objections[:12] %}
  - {{ objection | truncate(900) }}
  {% endfor %}
  {% for test in verdict.waivable[:10] %}
  - To allow it all the same: {{ words("migrator", "waive", test) }}
  {% endfor %}
  {{ parts.denied(verdict.denials) }}
taking-over: I am taking over the review of {{ finding.id }} from {{ displaced }}. {{ reason }}
reviewing: Reviewing {{ finding.id }} at {{ finding.candidate | short }}.
reassigned: "{{ agent }} now reviews {{ finding.id }}. Any earlier holder's verdict is void."
held: "{{ holder }} holds the review of {{ finding.id }}. To move it, write {{ words(agent, 'reassign', finding.id, 'to', agent) }}."
nothing-to-review: "{{ finding.id }} is {{ finding.state }}, with no candidate to review. {{ parts.next_step(finding) }}"
