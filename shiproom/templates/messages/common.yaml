refused: |
  {% if reason == "edited" %}
  That post was edited, and an edit never sets anything off. Please post it again.
  {% elif reason == "unidentified" %}
  I only act on what a person typed. That post came from a webhook, an app, an AI or another server, or its account is not active.
  {% else %}
  Only {{ who_may }} may address me. I have not read your post.{% if lead != "lead" %} The lead is {{ lead | code }}.{% endif %}
  {% endif %}
unreachable: |
  {% if vacant %}
  Nobody holds the role {{ name | code }} here at the moment. Mention an agent by its own name.
  {% else %}
  {{ name | code }} is not in this room. Mention it in the first room.
  {% endif %}
not-here: People outside this workspace can read this channel, so nothing was done. Write that in {{ link }}, or to me directly.
late-answer: "The room of {{ finding.id }} was archived before I could give this answer there."
near-miss: |
  {{ miss.why }} Nothing was done. The words are: {{ words(to, miss.form) }}
shared-refusal: I stored nothing, because those words also went to an agent that refused them. If they are for me, write {{ words(agent, "TEXT") }} alone.
pleasantry: Nothing to note or do there.
"no": "{{ reason }} Nothing was changed."
fault: That met a fault in shiproom, and nothing was changed. Its log has the details under trace {{ trace | code }}.
too-fast: That is more than {{ most }} requests from you in a minute, so I did not act on it. Post it again shortly.
help: |
  {{ agent.description }}

  | Write | To |
  |---|---|
  {% if agent.role == "migrator" %}
  | {{ words(agent.key, "TEXT") }} | store a constraint; a reply under my questions does the same |
  {% elif agent.provider.uses_model %}
  | {{ words(agent.key, "QUESTION") }} | ask about the code |
  {% endif %}
  {% for phrase in phrases %}
  | {{ words(agent.key, phrase.form) }} | {{ phrase.effect | cell }} |
  {% endfor %}
which-finding: Which finding? Write it in that finding's room, or add its id, as in {{ words(agent, verb, "F1") }}.
wrong-room: "{{ finding.id }} cannot be changed from here, so nothing was done. Write that in {{ link }}."
no-repos: This workspace has no repository yet. Add one with `shiproom repo add NAME PATH_OR_URL`.
unknown-repo: There is no repository called {{ name | code }}. I know {{ parts.names(known) }}.
which-repo: Which repository? Write {{ words(agent, form) }} with one of {{ parts.names(known) }}.
no-model: I run on `rules`, with no model, so I only know fixed commands. {{ words(agent, "help") }} lists them.
kept-from-models: "{{ repo | code }} is kept from models, so I cannot read it or its findings, and no model saw your question."
answer: |
  {{ text | block }}

  {{ parts.denied(denials) }}
progress: "Working on {{ job.finding or 'it' }} ({{ job.kind }}): {{ doing }}, {{ elapsed }} in."
progress-ended: "{{ job.finding }} {{ job.kind }}: finished after {{ elapsed }}."
progress-stopped: "{{ job.finding }} {{ job.kind }}: stopped after {{ elapsed }}."
waiting: |
  The {{ job.kind }} job{{ " for " ~ job.finding if job.finding else "" }} has to wait. {{ reason }}
  I will try again by myself, first in {{ ((delay / 60) | round | int | count("minute")) if delay > 90 else (delay | round(0, "ceil") | int | count("second")) }}.
failed: |
  {% if job.queue == "ship" %}Nothing was signed{% else %}The {{ job.kind }} job failed{% endif %}{{ " for " ~ job.finding if job.finding else "" }}. {{ reason }}
database-replaced: |
  My database is new, or restored from a backup. I am reading ships and risks back from Git.
  I will not act on anything posted before this, so repeat what got no answer. {{ words("scout", "scan") }} brings the inventory up to date.
room-refuses: |
  **The room of {{ finding.id }} does not take our posts.** {{ reason }}

  {{ (finding.engineer or lead) | ping }} if it is archived or has lost an agent, put that back. Meanwhile its commands work here, and {{ words("scout", "why", finding.id) }} says what comes next.
