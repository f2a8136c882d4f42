scanned: |
  {% set new = news | map(attribute="new") | map("length") | sum %}
  {% if news | length == 1 %}
  Scanned {{ news[0].repo | code }} at {{ news[0].commit | short }}: {{ news[0].report.files.read | count("file") }} read, {{ new | count("new finding") }}.
  {% else %}
  Scanned {{ news | length }} of {{ news | length + problems | length }} repositories: {{ new | count("new finding") }}.
  {% endif %}

  {% for repo, problem in (problems.items() | list)[:10] %}
  - {{ repo | code }} was **not assessed**: {{ problem | truncate(300) }}
  {% endfor %}
  {% for item in news %}
  {% set gaps = item.report.files.not_assessed + item.report.files.read_in_part %}
  {% if item.report.verdict == "not-assessed" %}
  - {{ item.repo | code }} was **not assessed**: I can read none of its files.
  {% elif gaps and news | length <= 10 %}
  - In {{ item.repo | code }}, {{ gaps | length | count("file") }} {{ "was" if gaps | length == 1 else "were" }} not assessed in full, such as {{ gaps[0].path | code }} ({{ gaps[0].reason }}).
  {% endif %}
  {% for finding in item.back[:10] %}
  - **{{ finding.id }}** is open again: {{ finding.reason }}.
  {% endfor %}
  {% if item.gone %}
  - No longer open in main: {{ item.gone[:30] | map(attribute="id") | join(", ") }}.
  {% endif %}
  {% endfor %}
  {% set partial = news | selectattr("report.files.not_assessed") | list %}
  {% if news | length > 10 and partial %}
  - {{ partial | length }} repositories hold files that were not assessed; `shiproom status` lists them.
  {% endif %}

  {% if table.rows %}
  {{ parts.ranking(table) }}
  {% set first = table.most_urgent %}
  {% if first %}

  {{ words("scout", "start", first.id) }} opens a room for the most urgent, and {{ words("scout", "why", first.id) }} explains its rank.

  {{ campaigns.overview([], table.proposals) }}
  {% endif %}
  {% elif news | selectattr("report.files.read") | list %}
  I found no weak cryptography in the files that I could read.
  {% endif %}
news: |
  Main moved or a date passed in {{ news.repo | code }}, now at {{ news.commit | short }}.

  {% for finding in news.back[:15] %}
  - **{{ finding.id }} is open again**, because {{ finding.reason }}: {{ finding.title }}
  {% endfor %}
  {% for finding in news.new[:15] %}
  - **{{ finding.id }} is new:** {{ finding.title }}
  {% endfor %}
  {% if news.new[15:] or news.back[15:] %}
  - There are more; {{ words("scout", "status") }} has them all.
  {% endif %}
history-broken: |
  {{ lead | ping }} the signed history of {{ repo | code }} **does not verify**. {{ problem }}
  Nothing can ship there until that is settled{% if not is_rewound %}; {{ ("shiproom judge " ~ repo) | code }} has the details{% endif %}.
inventory: |
  **{{ document.name | capitalize }}:** {{ parts.tally(table.tally) or "no findings" }}.{{ parts.changes(table.tally) }}

  {% if table.rows %}{{ parts.ranking(table) }}{% endif %}
status: |
  {% if paused %}
  **Shipping is paused** by {{ paused }}.

  {% endif %}
  {% if table.rows %}
  {{ table.tally.total | count("finding") }}: {{ parts.tally(table.tally) }}.{{ parts.changes(table.tally) }}
  {% elif scans %}
  No findings.{{ parts.changes(table.tally) }}
  {% else %}
  Nothing has been scanned yet. Begin with {{ words("scout", "scan") }}.
  {% endif %}

  {{ campaigns.overview(running, table.proposals) -}}
  {{ parts.waiting(waits) }}

  {% if table.rows %}{{ parts.ranking(table) }}{% endif %}


  {% for repo, caveat in (caveats.items() | list)[:10] %}
  - {{ repo | code }}: {{ caveat | truncate(400) }}
  {% endfor %}
  {% if caveats | length > 10 %}
  - {{ caveats | length - 10 }} more repositories have such a caveat; `shiproom status` lists them.
  {% endif %}
  {% for row in disputed[:10] %}
  - **{{ row.finding.id }}** is counted as Git has it. {{ row.disagreements | join(" ") }}
  {% endfor %}
  {% for repo, problem in (problems.items() | list)[:10] %}
  - {{ repo | code }}: {{ problem | truncate(300) }}
  {% endfor %}
  {% for repo, scan in (scans.items() | selectattr("1.verdict", "eq", "not-assessed") | list)[:10] %}
  - {{ repo | code }} was **not assessed**: I can read none of its files.
  {% endfor %}
  {% for endpoint in endpoints[:10] %}
  - {{ endpoint.repo | code }} at {{ endpoint.address | code }}: {{ endpoint.standing }}.
  {% endfor %}
  {% if endpoints[10:] %}
  - `shiproom status` lists all {{ endpoints | length }} endpoints.
  {% endif %}
endpoint-seen: |
  {{ endpoint.address | code }} ({{ repos | join(", ") }}) was classical, and is now {{ endpoint.standing }}.
endpoint-fell-back: |
  {{ lead | ping }} **an endpoint is no longer post-quantum.** {{ endpoint.address | code }} ({{ repos | join(", ") }}) {{ endpoint.standing }}.

  Look for a rollback, an older image or a new proxy in front of it. To probe it again, write {{ words("scout", "scan", repos[0]) }}.
why: |
  **{{ finding.id }} is {{ row.standing }}.** {{ finding.title }} ({{ finding.repo | code }}){% if link %}, in {{ link }}{% endif %}.

  {% if row.disagreements %}
  - **Counted as Git has it.** {{ row.disagreements | join(" ") }}
  {% endif %}
  {% if row.outcome == "unconfirmed" %}
  - **Unconfirmed,** because {{ row.doubt }}.
  {% elif finding.state == "open" and finding.reason %}
  - **Open again,** because {{ finding.reason }}.
  {% endif %}
  {% if finding.state not in ("shipped", "dismissed") %}
  - **Rank:** {{ parts.why_now(finding) }}.
  {%- if finding.lifetime and finding.years_late is not none %} The data must hold for {{ finding.lifetime }}; add {{ scanning.migration_years }} years to migrate, against a quantum computer in {{ scanning.quantum_year }}.{% endif %}

  {% endif %}
  {% if finding.risk %}
  - **Accepted risk:** {{ finding.risk | truncate(500) }} (review on {{ finding.risk_review_on }})
  {% if row.notes.uncovered %}
  - **Not covered by it:** {{ parts.names(row.notes.uncovered) }}
  {% endif %}
  {% endif %}
  {% if finding.queued and blocked %}
  - **In line** behind {{ blocked.findings | map(attribute="id") | join(", ") }}. It starts by itself when a place is free.
  {% elif wait and wait.job and wait.job.note %}
  - **Blocked:** {{ wait.what }} {{ parts.what_next(row, wait.job) }}
  {% elif wait and wait.job and wait.job.kind in ("ship", "plan", "open-room") %}
  - **Waits on** the {{ wait.who }}: {{ wait.what }}.
  {% else %}
  {% if wait %}
  - **Waits on** {{ wait.who or "nobody" }}: {{ wait.what | truncate(1500) }}
  {% endif %}
  - **Next:** {{ parts.what_next(row, wait and wait.job) }}
  {% endif %}
  {% if paused and finding.state == "approved" %}
  - Shipping is paused by {{ paused }}; {{ words("shipper", "resume") }} ends that.
  {% endif %}
started: |
  {{ finding.id }} has its room: {{ link }}
  {% if outside %}

  I could not add {{ outside | code }}, who is not in this team. Once they have joined it, anyone in the room can invite them.
  {% endif %}
  {% if not gated %}

  {{ finding.repo | code }} has no gate yet, so nothing can be approved there. Run `shiproom gate install` for it.
  {% endif %}
room-opened: |
  **{{ finding.id }}: {{ finding.title }}**

  {{ finding.engineer | ping }} this room is for that one {{ "change" if finding.is_change else "finding" }} in {{ finding.repo | code }}. Why now: {{ parts.why_now(finding) }}.
  {% if finding.lifetime %}The data must hold for {{ finding.lifetime }}.{% endif %}


  {% for use in uses[:8] %}
  - {{ (use.path ~ ":" ~ use.line) | code }} {{ use.snippet | truncate(90) | code }}
  {% endfor %}
  {% if uses[8:] %}
  - and {{ uses[8:] | length }} more
  {% endif %}
  {% if missing %}

  The repository's engineer, {{ missing | code }}, has no active account here, so this went to whoever started it.
  {% endif %}
queued: |
  {{ finding.id }} is in line, and starts by itself.
  {%- if blocked %}
  {% set ids = blocked.findings | map(attribute="id") | join(", ") %}
  {{- " " }}{% if blocked.same_file %}{{ ids }} is changing the same file.{% else %}Every place is taken ({{ ids }}).{% endif %}
  {% endif %}
left-the-line: "{{ finding.id }} is no longer in line. {{ parts.next_step(finding) }}"
not-open: "{{ finding.id }} is already {{ finding.state }}{% if link %}, in {{ link }}{% endif %}. {{ parts.next_step(finding) }}"
nothing-to-start: No open finding is left to start. {{ words("scout", "status") }} shows the rest.
raised: "Raised **{{ finding.id }}** in {{ finding.repo | code }}: {{ finding.title }}\n\n{{ parts.next_step(finding) }}"
title-too-long: Please say it in at most {{ limit }} characters. The details can go to the migrator, in the finding's room.
scan-first: Please write {{ words("scout", "scan") }} first, so that I know which finding numbers are taken.
branch-kept: |
  {{ finding.branch | code }} held someone's own work, which is **not in the new candidate**. I kept it as {{ kept | code }}; {{ words("migrator", "submit", kept) }} puts it up for review instead.
vanished: "{{ finding.id }} is closed: {{ finding.reason }}."
