# Pieces that several messages share. Values are made inert by default; see `__init__.py`.
macros: |
  {% macro late(finding) %}
  {% if finding.priority == "broken-today" %}broken today
  {%- elif finding.years_late is none %}{{ "lifetime unknown" if finding.priority == "harvest-now" else "" }}
  {%- elif finding.years_late >= 0.05 %}{{ "%.1f" | format(finding.years_late) }} years late
  {%- elif finding.years_late > -0.05 %}due now
  {%- else %}{{ "%.1f" | format(-finding.years_late) }} years left{% endif %}
  {% endmacro %}

  {% macro tally(counted) %}
  {% for name, number in counted.counts.items() if number %}{{ number }} {{ name }}{{ "" if loop.last else ", " }}{% endfor %}
  {%- if counted.risks %}; {{ counted.risks | count("signed risk") }}{% endif %}
  {% endmacro %}

  {% macro changes(counted) %}
  {% for name, number in counted.changes.items() if number %}{{ " Ordinary changes: " if loop.first else "" }}{{ number }} {{ name }}{{ "." if loop.last else ", " }}{% endfor %}
  {% endmacro %}

  {% macro ranking(table) %}
  | | Finding | Why now | State |
  |---|---|---|---|
  {% for row in table.rows %}
  {% set f = row.finding %}
  | **{{ f.id }}** | {% if table.several_repos %}{{ f.repo | cell }}: {% endif %}{{ f.title | cell }} | {{ why_now(f) if f.state not in ("shipped", "dismissed") else "" }} | {{ row.standing | cell }} |
  {% endfor %}
  {% if table.left_out %}

  {{ table.left_out }} more {% if table.file %}are in the attached file{% else %}come with {{ words("scout", "status") }}{% endif %}.
  {% endif %}
  {% endmacro %}

  {% macro why_now(f) %}
  {{ {"harvest-now": "recorded now, read later", "signature": "forgeable later", "below-policy": "below policy",
      "review": "chosen at run time", "broken-today": "", "": "an ordinary change, which fixes no finding" if f.is_change else "raised by " ~ ("a person" if f.origin == "hand" else f.origin)}[f.priority] }}
  {{- "; " if f.priority not in ("", "broken-today") and late(f) else "" }}{{ late(f) }}
  {%- endmacro %}

  {% macro by_hand(finding) %}
  Push a branch and write {{ words("migrator", "submit BRANCH for", finding.id) }}. If the code must stay as it is, the lead writes {{ words("shipper", "accept risk", finding.id ~ ": REASON") }} or {{ words("shipper", "dismiss", finding.id ~ ": REASON") }}.
  {%- endmacro %}

  {% macro way_out(finding) %}
  {% if finding.resume == "extend" %}
  {{ words("shipper", "extend", finding.id) }} grants more tokens. The work so far is kept.
  {%- elif finding.resume == "publish" %}
  {{ words("shipper", "publish", finding.id) }} allows that.
  {%- elif finding.resume == "waive" %}
  Read the objections first{% if finding.is_quiet %}; {{ words("scout", "start", finding.id) }} shows them{% endif %}. {{ words("migrator", "waive TEST for", finding.id) }}, from anyone but the change's author, allows it for that test or file.
  {%- elif finding.resume == "resubmit" %}
  Push the corrected branch, then write {{ words("migrator", "submit BRANCH for", finding.id) }}.
  {%- elif finding.resume in ("by-hand", "declined") %}
  {{ by_hand(finding) }}
  {%- elif finding.resume == "answer" %}
  Answer that question by its number, then write {{ words("migrator", "go", finding.id) }}.
  {%- elif finding.resume == "gave-up" %}
  Any edits so far are kept. Put that right or tell the migrator more, then write {{ words("migrator", "retry", finding.id) }}. Or push a fix of your own and write {{ words("migrator", "submit BRANCH for", finding.id) }}.
  {%- elif finding.resume == "submit" %}
  Push a fix of your own and write {{ words("migrator", "submit BRANCH for", finding.id) }}, or tell the migrator more and write {{ words("migrator", "go", finding.id) }}.
  {%- else %}
  Once that is put right, {{ words("migrator", "retry", finding.id) }} runs it again.
  {%- if finding.candidate and finding.resume != "commands" %} A retry keeps the same commit, so if the fix itself must change, push a branch and write {{ words("migrator", "submit BRANCH for", finding.id) }}.{% endif %}
  {%- endif %}
  {% endmacro %}

  {% macro next_step(finding) %}
  {% if finding.queued %}It is in line, and starts by itself; {{ words("migrator", "cancel", finding.id) }} takes it out.
  {%- elif finding.state == "open" and finding.room_id %}To fix it after all, write {{ words("migrator", "go", finding.id) }} or {{ words("migrator", "submit BRANCH for", finding.id) }}.
  {%- elif finding.state == "open" %}{{ words("scout", "start", finding.id) }} opens its room.
  {%- elif finding.state == "asking" and finding.resume %}{{ by_hand(finding) }}
  {%- elif finding.state == "asking" %}It waits for answers, then {{ words("migrator", "go", finding.id) }}.
  {%- elif finding.state == "fixing" %}The fix is being written; {{ words("migrator", "cancel", finding.id) }} stops that.
  {%- elif finding.state == "in-review" %}The reviewer has it; {{ words("migrator", "cancel", finding.id) }} stops that.
  {%- elif finding.state == "approved" %}It waits for the lead's {{ words("shipper", "ship", finding.id) }}.
  {%- elif finding.state == "stuck" %}{{ way_out(finding) }}
  {%- elif finding.state == "shipped" %}It landed as {{ finding.ship | short }}.
  {%- else %}Reason: {{ finding.reason }}{% endif %}
  {% endmacro %}

  {% macro renew_risk(ids) %}{{ words("shipper", "accept risk", ids ~ ": REASON, review in 90 days") }}{% endmacro %}

  {# What `why` and the board both advise. The words name the finding, so they work in the first room too. #}
  {% macro what_next(row, job) %}
  {% set finding = row.finding %}
  {% if row.disagreements or (row.outcome == "unconfirmed" and row.ship) %}{{ words("scout", "scan", finding.repo) }} brings it up to date with main.
  {%- elif job and job.note %}It is tried again by itself; {{ words("migrator", "retry", finding.id) }} tries now.
  {%- elif job and job.kind in ("ship", "plan", "open-room") %}It goes on by itself; {{ words("scout", "why", finding.id) }} says how far it is.
  {%- else %}{{ next_step(finding) }}{% endif %}
  {% endmacro %}

  {% macro waiting(waits) %}
  {% for wait in waits[:15] %}
  - **{{ wait.finding.id }}** {{ "is stuck; it needs" if wait.finding.state == "stuck" else "waits on" }} {{ wait.who or "nobody" }}: {{ wait.what | truncate(200) }}
  {% endfor %}
  {% if waits[15:] %}
  - and {{ waits[15:] | length }} more
  {% endif %}
  {% endmacro %}

  {% macro denied(denials) %}
  {% for denial in denials[:10] %}
  - **Denied:** {{ denial | truncate(300) }}
  {% endfor %}
  {% endmacro %}

  {% macro advised(advice) %}
  {% for item in advice %}
  {% if item.answer %}
  - **Advice from {{ item.advisor }}** with {{ item.model | code }}, which decides nothing: {{ item.answer }}
  {% else %}
  - **No advice from {{ item.advisor }}**, which blocks nothing. {{ item.problem | truncate(400) }}
  {% endif %}
  {% for denial in item.denials[:3] %}
  - **Denied to {{ item.advisor }}:** {{ denial | truncate(300) }}
  {% endfor %}
  {% endfor %}
  {% endmacro %}

  {% macro crypto_changes(changes, total) %}
  {% for change in changes %}
  - {{ change | truncate(300) }}
  {% endfor %}
  {% if total > changes | length %}
  - and {{ total - changes | length }} more
  {% endif %}
  {% endmacro %}

  {% macro first_change(examined) %}
  {{ examined.changes | first | default("") }}{{ ", and " ~ (examined.total - 1) ~ " more" if examined.total > 1 else "" }}
  {%- endmacro %}

  {% macro names(known) %}{% for name in known[:20] %}{{ name | code }}{{ "" if loop.last else ", " }}{% endfor %}{{ " and more" if known[20:] else "" }}{% endmacro %}
